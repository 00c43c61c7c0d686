#include "cli/sampling_options.h"

#include <errno.h>
#include <fcntl.h>

#include "base/clock.h"
#include "base/file_client.h"
#include "base/log.h"
#include "capture/events/spelling.h"
#include "capture/kernel/requirements.h"
#include "capture/kernel/safe_rate.h"

enum {
	MOST_UNWIND_THREADS = 64
};

const struct option_group sampling_options = {
	"Sampling",
	(const struct option_spec[]){
		{ "freq", 'F', "HZ",
		  "Samples per second on each CPU, or max for the highest safe rate" },
		{ "duration", 'd', "DURATION", "End after this long: 10, 10s, 5m" },
		{ "off-cpu", 0, NULL, "Also record waits, and who ended them" },
		{ "event", 'e', "EVENT",
		  "Sample this event instead of CPU time; may be repeated. See `bpfthr list`" },
		{ "count", 'c', "N",
		  "Take one sample every N events instead of at a fixed rate; 1 records every event" },
		{ "memory", 0, "[=all]",
		  "Also record allocations, and which are not freed; =all records every call instead of a sample" },
		{ "buffer", 0, "SIZE",
		  "The size of the kernel's sample buffers; raise it if samples are lost" },
		{ "unwind-threads", 0, "COUNT",
		  "Threads that unwind stacks (default: 1 per 64,000 samples a second, up to 8)" },
		{ "no-args", 0, NULL, "Leave programs' arguments out of the profile" },
		{ "debug-dir", 0, "DIR", "Also look for debug files here; may be repeated" },
		{ "as-root", 0, NULL, "Under sudo, run the command as root, not as you" },
		{ 0 },
	},
};

const struct session_defaults interactive_defaults = {
	.rate_hz = INTERACTIVE_RATE_HZ,
	.host_rate_hz = 99,
	.round_ns = 25 * MILLISECOND,
};

static int read_debug_dirs(struct session_plan *plan, const struct arguments *arguments)
{
	struct string_list folders = { 0 };

	arguments__texts(arguments, "debug-dir", &folders);
	vector_push(&folders, NULL);
	plan->options.debug_dirs = folders.items;
	for (const char **folder = folders.items; *folder; folder++) {
		AUTO_CLOSE int fd = open(*folder, O_PATH | O_DIRECTORY | O_CLOEXEC);

		if (fd < 0)
			return log_error(
				-errno,
				"cannot use --debug-dir %s: %m. Give a folder of debug files.",
				*folder);
	}
	return 0;
}

static int add_memory(struct recorder_options *options, const struct arguments *arguments)
{
	const char *mode = arguments__text(arguments, "memory", "");

	if (*mode && strcmp(mode, "all") != 0)
		return log_error(-EINVAL, "--memory takes =all or nothing, not \"%s\".", mode);
	if (options->target.kind == TARGET_HOST)
		return log_error(
			-EINVAL,
			"--memory would slow down every program on the host. Name a command, a process or a container, or use -e page-faults with -a.");
	options->memory = *mode ? MEMORY_ALL : MEMORY_SAMPLED;
	return event_list__add_memory(&options->events);
}

/* In the order that they were asked for, since views show the first. */
static int read_events(struct recorder_options *options, const struct arguments *arguments)
{
	int error = arguments__number(arguments, "count", 1, INT32_MAX, &options->count);

	vector_for_each(given, &arguments->options) {
		if (strcmp(given->spec->name, "event") == 0)
			error = error ?: event_list__add(&options->events, given->value);
		else if (strcmp(given->spec->name, "memory") == 0 && !options->memory)
			error = error ?: add_memory(options, arguments);
	}
	if (!error && !arguments__has(arguments, "event"))
		error = event_list__add(&options->events, DEFAULT_EVENT);
	return error;
}

/* For the timer alone, -c is nanoseconds, as it is in perf. */
static int settle_rate(struct recorder_options *options, bool has_frequency)
{
	uint32_t timers = 0, counted = 0, interrupting = 0;

	vector_for_each(event, &options->events) {
		timers += event->source == SOURCE_TIMER;
		counted += event->source != SOURCE_MEMORY;
		interrupting += event__interrupts(event);
	}
	if (options->count && timers == counted) {
		if (has_frequency || options->count < MILLISECOND / 100)
			return log_error(
				-EINVAL,
				"for CPU time, -c is the nanoseconds between samples: at least 10000, and not with -F. Use -F alone, or choose an event to count with -e.");
		options->rate_hz = MAX(SECOND / options->count, 1);
		options->count = 0;
	}
	const int error = interrupting ? requirements_check_rate(options->rate_hz) : 0;

	if (!error && interrupting)
		options->rate_hz = safe_rate(options->rate_hz, interrupting);
	return error;
}

/* safe_rate() lowers the most to what the machine can bear, and says so. */
static int read_rate(const struct arguments *arguments, uint64_t *rate_hz)
{
	if (strcasecmp(arguments__text(arguments, "freq", ""), "max") != 0)
		return arguments__number(arguments, "freq", 1, SECOND, rate_hz);
	*rate_hz = MAX(kernel_setting("perf_event_max_sample_rate", INTERACTIVE_RATE_HZ) / 2, 1);
	return 0;
}

static int read_options(struct session_plan *plan, const struct arguments *arguments,
			const struct session_defaults *defaults)
{
	struct recorder_options *options = &plan->options;
	uint64_t rate_hz = 0, unwind_threads = 0;
	const int error =
		read_rate(arguments, &rate_hz)
			?: arguments__duration(arguments, "duration", &plan->duration_ns)
			?: arguments__size(arguments, "buffer", &options->ring_bytes)
			?: arguments__number(arguments, "unwind-threads", 1, MOST_UNWIND_THREADS, &unwind_threads)
			?: read_debug_dirs(plan, arguments)
			?: container_options_resolver(arguments, &options->containers)
			?: chosen_target__read(&plan->target, arguments, options->containers,
					       defaults->whole_host);

	options->target = plan->target.target;
	options->rate_hz = rate_hz
				   ?: options->target.kind == TARGET_HOST ? defaults->host_rate_hz
									  : defaults->rate_hz;
	options->unwind_threads = unwind_threads;
	options->round_ns = defaults->round_ns;
	options->off_cpu = arguments__has(arguments, "off-cpu");
	options->keep_arguments = !arguments__has(arguments, "no-args");
	options->command = plan->command = arguments->operands;
	plan->keeps_root = arguments__has(arguments, "as-root");
	plan->outlives_cgroup = defaults->whole_host;
	return error ?: read_events(options, arguments) ?: settle_rate(options, rate_hz);
}

int sampling_options_open(const struct arguments *arguments,
			  const struct session_defaults *defaults, struct session **session)
{
	struct session_plan plan = { 0 };

	if (file_client__start())
		return EXIT_FAILURE;
	const int refusal = read_options(&plan, arguments, defaults);

	if (!refusal)
		return session__new(&plan, session) ? EXIT_FAILURE : EXIT_SUCCESS;
	session_plan__free(&plan);
	return refusal == -EINVAL ? EXIT_USAGE : EXIT_FAILURE;
}
