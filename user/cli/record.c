#include <fcntl.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "cli/output_watch.h"
#include "cli/profile_output.h"
#include "cli/sampling_options.h"
#include "view/summary.h"

#define FLUSH_INTERVAL SECOND
#define STATUS_INTERVAL (500 * MILLISECOND)

/* Returns false once the file cannot be written. */
static bool show_status(const struct recorder *recorder, uint64_t elapsed_ns)
{
	const struct recorder_status status = recorder__status(recorder);

	log_status("%s, %s samples, %s lost, %s; Ctrl-C ends", units_duration(elapsed_ns).text,
		   units_count(status.samples).text,
		   units_count(profile_counters__lost_samples(&status.counters)).text,
		   units_size(status.file.bytes).text);
	return !status.file.error;
}

static void keep_recording(struct session *session, uint64_t start, bool has_command)
{
	uint64_t next_status = start + STATUS_INTERVAL;

	while (session__step(session, END_OF_TIME)) {
		const uint64_t now = clock_now();

		if (now < next_status)
			continue;
		next_status = now + STATUS_INTERVAL;
		/* A full disk is no reason to end the user's command. */
		if (!show_status(session__recorder(session), now - start) && !has_command)
			break;
	}
	log_clear_status();
}

/* The other end of a pipe must see it close when the command closes it. */
static void leave_streams_to_command(void)
{
	AUTO_CLOSE int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);

	if (nothing > STDERR_FILENO) {
		dup2(nothing, STDIN_FILENO);
		dup2(nothing, STDOUT_FILENO);
	}
}

static int record_into(struct profile_output *output, struct output_watch *watch,
		       struct session *session, bool has_command)
{
	struct recorder *recorder = session__recorder(session);
	struct profile_totals totals = { 0 };
	const uint64_t start = clock_now();
	int status = session__start(session, &(struct recorder_file){
						     .fd = take_fd(&output->writer_fd),
						     .flush_interval_ns = FLUSH_INTERVAL,
						     .description = session__description(session),
						     .closed = keep_totals,
						     .closure = &totals,
					     });

	if (status)
		return status;
	profile_output__publish(output);
	if (has_command)
		leave_streams_to_command();
	AUTO_FREE char *sampling = session__sampling(session);

	log_info("recording %.200s %s", session__description(session), sampling);
	keep_recording(session, start, has_command);
	const uint64_t duration_ns = clock_now() - start;

	output_watch__begin_ending(watch);
	status = session__stop(session);
	const struct recorder_status last = recorder__status(recorder);

	totals.waits -= MIN(last.continued_waits, totals.waits);
	const char *place = profile_output__finish(output, &totals);

	if (place)
		summary__print(&(struct summary){ &totals, &last.counters,
						  recorder__recording(recorder), duration_ns,
						  place });
	return status ?: !place || strcmp(place, output->path) != 0;
}

static int run_record(const struct arguments *arguments)
{
	const char *path = arguments__text(arguments, "output", DEFAULT_PROFILE);
	AUTO(output_watch__close) struct output_watch watch = { 0 };
	AUTO(profile_output__close) struct profile_output output = PROFILE_OUTPUT(path);
	struct session *session = NULL;

	if (strcmp(path, "-") == 0) {
		log_failure(
			"-o - is ambiguous. Give ./- for a file of that name, or /dev/stdout, which sends the command's own output to standard error.");
		return EXIT_USAGE;
	}
	if (output_watch__open(&watch, path) || profile_output__claim_stdout(&output))
		return EXIT_FAILURE;
	int status = sampling_options_open(arguments, &interactive_defaults, &session);

	if (status)
		return status;
	if (profile_output__open(&output))
		status = EXIT_FAILURE;
	else
		status = record_into(&output, &watch, session, arguments->operand_count > 0);
	session__free(session);
	return status;
}

static const struct option_group output_options = {
	"Output",
	(const struct option_spec[]){
		{ "output", 'o', "FILE",
		  "The profile (default: " DEFAULT_PROFILE
		  "); an existing file is kept as FILE.old" },
		{ "quiet", 'q', NULL, "Print only warnings and errors" },
		{ 0 },
	},
};

const struct command record_command = {
	.name = "record",
	.usage = "[OPTIONS] (-- COMMAND... | TARGET)",
	.summary = "Sample a command, processes, a container or the host into a file",
	.description =
		"Samples the target's stacks, 997 times a second on each CPU (99 with -a), and writes one file that can be read anywhere. It needs root.\n\n"
		"Recording ends on Ctrl-C or SIGTERM, after --duration, or when the target has exited. When a command exits, bpfthr exits with that command's status. When --duration ends first, the command is sent SIGTERM and the status is 0.",
	.groups = { &output_options, &target_options, &sampling_options, &container_options },
	.operands = OPERANDS_COMMAND,
	.run = run_record,
};
