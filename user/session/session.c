#include "session/session.h"

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "base/log.h"
#include "capture/events/spelling.h"
#include "container/resolver.h"
#include "session/cgroup_watch.h"
#include "session/child.h"

/* How long a command that was told to end is waited for. */
#define COMMAND_GRACE (5 * SECOND)

enum ending {
	ENDING_NONE,
	ENDING_TARGET_GONE,
	ENDING_TIME_UP,
	ENDING_SIGNAL,
	ENDING_KEYBOARD, /* Which the command has been sent too. */
};

struct session {
	struct session_plan plan;
	struct recorder *recorder;
	struct child child;
	struct invoker user; /* Of the command; no name if that is ourselves. */
	int signal_fd;
	uint64_t end_time;
	struct cgroup_watch cgroup_watch;
	enum ending ending;
};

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

static int open_session(struct session *session)
{
	struct target *target = &session->plan.options.target;
	const sigset_t mask = take_over_signals(session);
	int error = 0;

	if (session->signal_fd < 0)
		return log_error(
			-errno,
			"cannot watch for signals: %m. Raise the limit on open files (ulimit -n).");
	if (target->kind == TARGET_COMMAND) {
		const bool drops_root = !session->plan.keeps_root && invoker__find(&session->user);

		error = child__fork(&session->child, session->plan.command,
				    drops_root ? &session->user : NULL, &mask);
		vector_push(&session->plan.target.ids, session->child.pid);
	}
	/* Only now, since the command inherits what is ignored. */
	signal(SIGCHLD, SIG_DFL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	target->ids = session->plan.target.ids.items;
	target->id_count = session->plan.target.ids.count;
	error = error ?: recorder__new(&session->plan.options, &session->recorder);
	if (!error && target->id_count && recorder__target_is_gone(session->recorder))
		return log_error(-ESRCH, "%s has already exited. Name one that is running.",
				 session__description(session));
	return error;
}

int session__new(const struct session_plan *plan, struct session **result)
{
	struct session *session = NEW(struct session);

	session->plan = *plan;
	const int error = open_session(session);

	if (error)
		session__free(session);
	else
		*result = session;
	return error;
}

void session_plan__free(struct session_plan *plan)
{
	container_resolver__free(plan->options.containers);
	chosen_target__free(&plan->target);
	free((void *)plan->options.debug_dirs);
	event_list__free(&plan->options.events);
}

void session__free(struct session *session)
{
	if (!session)
		return;
	child__abandon(&session->child);
	recorder__free(session->recorder);
	session_plan__free(&session->plan);
	cleanup_close(&session->signal_fd);
	free(session);
}

struct recorder *session__recorder(struct session *session)
{
	return session->recorder;
}

const char *session__description(struct session *session)
{
	return buffer__string(&session->plan.target.description);
}

char *session__sampling(const struct session *session)
{
	const struct recorder_options *options = &session->plan.options;
	AUTO(buffer__free) struct buffer words = { 0 };
	const char *separator = "for ";

	if (event_list__first_timer(&options->events) < options->events.count) {
		buffer__format(&words, "at %u Hz", options->rate_hz);
		separator = ", and for ";
	}
	vector_for_each(event, &options->events)
		if (event->source != SOURCE_TIMER && event->source != SOURCE_MEMORY) {
			buffer__format(&words, "%s%s", separator, event->name);
			separator = ", ";
		}
	if (options->memory)
		buffer__format(&words, "%s%s", separator,
			       options->memory == MEMORY_ALL ? "every allocation" : "memory");
	return string_copy(buffer__string(&words));
}

void keep_totals(const struct profile_totals *totals, void *kept)
{
	*(struct profile_totals *)kept = *totals;
}

int session__start(struct session *session, const struct recorder_file *file)
{
	recorder__start(session->recorder, file);
	session->end_time =
		session->plan.duration_ns ? clock_now() + session->plan.duration_ns : END_OF_TIME;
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
	struct container_resolver *containers = session->plan.options.containers;

	if (!session->plan.outlives_cgroup)
		return cgroup_watch__is_removed(&session->cgroup_watch, session->recorder,
						&session->plan.target, containers);
	cgroup_watch__follow(&session->cgroup_watch, session->recorder, &session->plan.target,
			     containers);
	return false;
}

static bool target_is_gone(struct session *session)
{
	switch (session->plan.options.target.kind) {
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
	/* First, so that our own signal is not recorded as what ended the command's waits. */
	const bool awaits_names = session->child.pid && recorder__stop_sampling(session->recorder);

	if (ends_command && session->child.pid)
		kill(session->child.pid, SIGTERM);
	if (session->ending == ENDING_TARGET_GONE &&
	    session->plan.options.target.kind != TARGET_COMMAND)
		log_info("%s is gone, so sampling ends.", session__description(session));
	/* A program may write its perf map as it exits. */
	if (awaits_names)
		await_command(session, limit);
	stop_recorder(session->recorder);
	if (session->plan.options.target.kind != TARGET_COMMAND)
		return EXIT_SUCCESS;
	if (session->ending == ENDING_TARGET_GONE && recorder__live_threads(session->recorder))
		log_info(
			"the command has exited, but descendants of it remain; attach with -p to sample them.");
	/* After Ctrl-C the command decides when it is done, as it would without us. */
	if (!await_command(session, session->ending == ENDING_KEYBOARD ? END_OF_TIME : limit))
		log_info("the command has not ended, and is still running as pid %d.",
			 session->child.pid);
	return ends_command ? EXIT_SUCCESS : session->child.status;
}
