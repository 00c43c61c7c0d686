#include "cli/session.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "base/file_client.h"
#include "base/log.h"
#include "capture/events/spelling.h"
#include "capture/kernel/requirements.h"
#include "capture/kernel/safe_rate.h"
#include "cli/cgroup_watch.h"
#include "cli/child.h"
#include "container/resolver.h"

/* How long a command that was told to end is waited for. */
#define COMMAND_GRACE (5 * SECOND)

enum {
	MOST_UNWIND_THREADS = 64
};

const struct option_group sampling_options = {
	"Sampling",
	(const struct option_spec[]){
		{ "freq", 'F', "HZ", "Samples a second on each CPU" },
		{ "duration", 'd', "DURATION", "End after this long: 10, 10s, 5m" },
		{ "off-cpu", 0, NULL, "Also record waits, and who ended them" },
		{ "event", 'e', "EVENT",
		  "Sample this, not CPU time; may be repeated. See `bpfthr list`" },
		{ "count", 'c', "N",
		  "Take a sample for each N events, not by rate; 1 takes them all" },
		{ "buffer", 0, "SIZE", "Memory for the kernel's sample rings; more avoids loss" },
		{ "unwind-threads", 0, "COUNT",
		  "default: 1 for each 64,000 samples a second, up to 8" },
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

enum ending {
	ENDING_NONE,
	ENDING_TARGET_GONE,
	ENDING_TIME_UP,
	ENDING_SIGNAL,
	ENDING_KEYBOARD, /* Which the command has been sent too. */
};

struct session {
	struct recorder_options options;
	struct chosen_target target;
	struct string_list debug_dirs;
	struct recorder *recorder;
	struct child child;
	struct invoker user; /* Of the command; no name if that is ourselves. */
	int signal_fd;
	uint64_t duration_ns, end_time;
	struct cgroup_watch cgroup_watch;
	bool outlives_cgroup;
	enum ending ending;
};

static int read_debug_dirs(struct session *session, const struct arguments *arguments)
{
	arguments__texts(arguments, "debug-dir", &session->debug_dirs);
	vector_for_each(folder, &session->debug_dirs) {
		AUTO_CLOSE int fd = open(*folder, O_PATH | O_DIRECTORY | O_CLOEXEC);

		if (fd < 0)
			return log_error(
				-errno,
				"cannot use --debug-dir %s: %m. Give a folder of debug files.",
				*folder);
	}
	vector_push(&session->debug_dirs, NULL);
	session->options.debug_dirs = session->debug_dirs.items;
	return 0;
}

static int read_events(struct recorder_options *options, const struct arguments *arguments)
{
	struct string_list texts = { 0 };
	int error = arguments__number(arguments, "count", 1, INT32_MAX, &options->count);

	arguments__texts(arguments, "event", &texts);
	if (!texts.count)
		vector_push(&texts, DEFAULT_EVENT);
	vector_for_each(text, &texts)
		error = error ?: event_list__add(&options->events, *text);
	vector_free(&texts);
	return error;
}

/* For the timer alone, -c is nanoseconds, as it is in perf. */
static int settle_rate(struct recorder_options *options, bool has_frequency)
{
	uint32_t timers = 0, interrupting = 0;

	vector_for_each(event, &options->events) {
		timers += event->source == SOURCE_TIMER;
		interrupting += event__interrupts(event);
	}
	if (options->count && timers == options->events.count) {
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

static int read_options(struct session *session, const struct arguments *arguments,
			const struct session_defaults *defaults)
{
	struct recorder_options *options = &session->options;
	uint64_t rate_hz = 0, unwind_threads = 0;
	const int error =
		arguments__number(arguments, "freq", 1, SECOND, &rate_hz)
			?: arguments__duration(arguments, "duration", &session->duration_ns)
			?: arguments__size(arguments, "buffer", &options->ring_bytes)
			?: arguments__number(arguments, "unwind-threads", 1, MOST_UNWIND_THREADS, &unwind_threads)
			?: read_debug_dirs(session, arguments)
			?: container_options_resolver(arguments, &options->containers)
			?: chosen_target__read(&session->target, arguments, options->containers,
					       defaults->whole_host);

	options->target = session->target.target;
	options->rate_hz = rate_hz
				   ?: options->target.kind == TARGET_HOST ? defaults->host_rate_hz
									  : defaults->rate_hz;
	options->unwind_threads = unwind_threads;
	options->round_ns = defaults->round_ns;
	options->off_cpu = arguments__has(arguments, "off-cpu");
	options->keep_arguments = !arguments__has(arguments, "no-args");
	session->outlives_cgroup = defaults->whole_host;
	return error ?: read_events(options, arguments) ?: settle_rate(options, rate_hz);
}

/* Returns the mask from before. */
static sigset_t take_over_signals(struct session *session)
{
	static const int taken[] = { SIGINT, SIGTERM, SIGQUIT, SIGCHLD, SIGUSR1, SIGUSR2 };
	struct sigaction hangup;
	sigset_t signals, before;

	sigemptyset(&signals);
	for (size_t i = 0; i < ARRAY_SIZE(taken); i++)
		sigaddset(&signals, taken[i]);
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* nohup */
		sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, &before);
	session->signal_fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
	return before;
}

static int open_session(struct session *session, const struct arguments *arguments)
{
	struct target *target = &session->options.target;
	const sigset_t mask = take_over_signals(session);
	int error = 0;

	if (session->signal_fd < 0)
		return log_error(
			-errno,
			"cannot watch for signals: %m. Raise the limit on open files (ulimit -n).");
	if (target->kind == TARGET_COMMAND) {
		const bool drops_root =
			!arguments__has(arguments, "as-root") && invoker__find(&session->user);

		error = child__fork(&session->child, arguments->operands,
				    drops_root ? &session->user : NULL, &mask);
		vector_push(&session->target.ids, session->child.pid);
	}
	/* Only now, since the command inherits what is ignored. */
	signal(SIGCHLD, SIG_DFL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	target->ids = session->target.ids.items;
	target->id_count = session->target.ids.count;
	error = error ?: recorder__new(&session->options, &session->recorder);
	if (!error && target->id_count && !recorder__live_threads(session->recorder))
		return log_error(-ESRCH, "%s has already exited. Name one that is running.",
				 session__description(session));
	return error;
}

int session__new(const struct arguments *arguments, const struct session_defaults *defaults,
		 struct session **result)
{
	if (file_client__start())
		return EXIT_FAILURE;
	struct session *session = NEW(struct session);

	session->signal_fd = -1;
	const int refusal = read_options(session, arguments, defaults);
	const int error = refusal ?: open_session(session, arguments);

	if (!error) {
		*result = session;
		return EXIT_SUCCESS;
	}
	session__free(session);
	/* Once the options are read, EINVAL is the kernel's word, and no mistake of the user's. */
	return refusal == -EINVAL ? EXIT_USAGE : EXIT_FAILURE;
}

void session__free(struct session *session)
{
	if (!session)
		return;
	child__abandon(&session->child);
	recorder__free(session->recorder);
	container_resolver__free(session->options.containers);
	chosen_target__free(&session->target);
	vector_free(&session->debug_dirs);
	event_list__free(&session->options.events);
	cleanup_close(&session->signal_fd);
	free(session);
}

struct recorder *session__recorder(struct session *session)
{
	return session->recorder;
}

const char *session__description(struct session *session)
{
	return buffer__string(&session->target.description);
}

void keep_totals(const struct profile_totals *totals, void *kept)
{
	*(struct profile_totals *)kept = *totals;
}

int session__start(struct session *session, const struct recorder_file *file)
{
	recorder__start(session->recorder, file);
	session->end_time = session->duration_ns ? clock_now() + session->duration_ns : END_OF_TIME;
	const int status = session->child.pid ? child__release(&session->child, session->signal_fd,
							       session->end_time)
					      : 0;

	if (status)
		recorder__stop(session->recorder);
	else if (session->user.name)
		log_info("the command runs as %s, not as root; --as-root changes that.",
			 session->user.name);
	return status;
}

static void take_signals(struct session *session)
{
	struct signalfd_siginfo signal;

	while (read(session->signal_fd, &signal, sizeof(signal)) == sizeof(signal)) {
		const bool from_terminal =
			signal.ssi_code == SI_KERNEL && signal.ssi_signo != SIGHUP;

		if (signal.ssi_signo == SIGCHLD) {
			child__reap(&session->child);
			continue;
		}
		if (session->child.pid && !from_terminal &&
		    (pid_t)signal.ssi_pid != session->child.pid)
			kill(session->child.pid, (int)signal.ssi_signo);
		if (signal.ssi_signo != SIGUSR1 && signal.ssi_signo != SIGUSR2 &&
		    session->ending != ENDING_TIME_UP)
			session->ending = from_terminal ? ENDING_KEYBOARD : ENDING_SIGNAL;
	}
}

static bool cgroup_is_gone(struct session *session)
{
	struct container_resolver *containers = session->options.containers;

	if (!session->outlives_cgroup)
		return cgroup_watch__is_removed(&session->cgroup_watch, session->recorder,
						&session->target, containers);
	cgroup_watch__follow(&session->cgroup_watch, session->recorder, &session->target,
			     containers);
	return false;
}

static bool target_is_gone(struct session *session)
{
	switch (session->options.target.kind) {
	case TARGET_COMMAND:
		return !session->child.pid;
	case TARGET_CGROUP:
		return cgroup_is_gone(session);
	case TARGET_HOST:
		return false;
	default:
		return recorder__target_is_gone(session->recorder);
	}
}

bool session__step(struct session *session, uint64_t deadline)
{
	recorder__step(session->recorder, MIN(deadline, session->end_time), session->signal_fd);
	take_signals(session);
	if (!session->ending && target_is_gone(session))
		session->ending = ENDING_TARGET_GONE;
	if (!session->ending && clock_now() >= session->end_time)
		session->ending = ENDING_TIME_UP;
	return !session->ending;
}

static struct recorder *stopping_recorder;

static void hurry(UNUSED int signal)
{
	recorder__hurry(stopping_recorder);
}

/* Names may be on their way from a server; another Ctrl-C gives up on them. */
static void stop_recorder(struct recorder *recorder)
{
	struct sigaction before;
	sigset_t interrupt;

	stopping_recorder = recorder;
	sigemptyset(&interrupt);
	sigaddset(&interrupt, SIGINT);
	sigaction(SIGINT, &(struct sigaction){ .sa_handler = hurry, .sa_flags = SA_RESTART },
		  &before);
	pthread_sigmask(SIG_UNBLOCK, &interrupt, NULL);
	recorder__stop(recorder);
	pthread_sigmask(SIG_BLOCK, &interrupt, NULL);
	sigaction(SIGINT, &before, NULL);
}

/* Whether it ended by that time. */
static bool await_command(struct session *session, uint64_t limit)
{
	struct pollfd signals = { .fd = session->signal_fd, .events = POLLIN };

	while (!child__reap(&session->child)) {
		if (clock_now() > limit)
			return false;
		poll(&signals, 1, 100);
		take_signals(session);
	}
	return true;
}

int session__stop(struct session *session)
{
	/* With no ending, it is the caller who has had enough. */
	const bool ends_command = session->ending == ENDING_TIME_UP || !session->ending;
	const uint64_t limit = clock_now() + COMMAND_GRACE;

	if (ends_command && session->child.pid)
		kill(session->child.pid, SIGTERM);
	if (session->ending == ENDING_TARGET_GONE && session->options.target.kind != TARGET_COMMAND)
		log_info("%s is gone, so sampling ends.", session__description(session));
	/* Java writes the names of its methods as it exits. */
	if (session->child.pid && recorder__stop_sampling(session->recorder))
		await_command(session, limit);
	stop_recorder(session->recorder);
	if (session->options.target.kind != TARGET_COMMAND)
		return EXIT_SUCCESS;
	if (session->ending == ENDING_TARGET_GONE && recorder__live_threads(session->recorder))
		log_info(
			"the command has exited, but descendants of it remain; attach with -p to sample them.");
	/* After Ctrl-C the command decides when it is done, as it would without us. */
	if (!await_command(session, session->ending == ENDING_KEYBOARD ? END_OF_TIME : limit))
		log_info("the command has not ended, and goes on as pid %d.", session->child.pid);
	return ends_command ? EXIT_SUCCESS : session->child.status;
}
