#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio_ext.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "cli/container_options.h"
#include "cli/reader.h"
#include "cli/sampling_options.h"
#include "cli/top_save.h"
#include "view/top/screen.h"
#include "view/top/snapshots.h"

#define FLUSH_INTERVAL (100 * MILLISECOND)

static const struct option_group view_options = {
	"Views",
	(const struct option_spec[]){
		{ "show-idle", 0, NULL,
		  "With --off-cpu, include the waits of idle threads in the ranking" },
		{ 0 },
	},
};

/* The viewing thread's. A slow terminal or a full pipe holds up only that thread. */
struct viewer {
	struct live_profile *live;
	struct screen_options screen;
	bool full_screen, as_json;
	int error;
};

static void *view(void *argument)
{
	struct viewer *viewer = argument;

	if (viewer->full_screen)
		screen_run(viewer->live, &viewer->screen);
	struct page page = page__on(stdout);

	viewer->error = snapshots_run(viewer->live, &page, viewer->as_json);
	return NULL;
}

static struct recorder_file file_on(int fd, struct session *session, struct live_profile *live)
{
	return (struct recorder_file){ .fd = fd,
				       .flush_interval_ns = FLUSH_INTERVAL,
				       .description = session__description(session),
				       .closed = live_profile__file_closed,
				       .closure = live };
}

static int keep_recording(struct session *session, struct live_profile *live)
{
	struct recorder *recorder = session__recorder(session);
	uint64_t next_roll_call = 0;

	while (!live_profile__is_asked_to_end(live) && session__step(session, END_OF_TIME)) {
		const int error = recorder__status(recorder).file.error;

		if (error)
			return log_error(
				error,
				"cannot write a temporary file: %s. Set TMPDIR to a folder with room.",
				strerror(-error));
		const struct recorder_file next =
			file_on(live_profile__take_file(live), session, live);

		if (next.fd >= 0)
			recorder__rotate(recorder, &next);
		if (clock_now() >= next_roll_call) {
			recorder__report_long_waits(recorder);
			next_roll_call = clock_now() + SECOND;
		}
	}
	return 0;
}

/* If the viewer is stuck on a full pipe, another signal ends the program. */
static void await_viewer(pthread_t thread)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
	pthread_join(thread, NULL);
}

static int watch(struct session *session, struct viewer *viewer)
{
	const struct recorder_file first =
		file_on(live_profile__take_file(viewer->live), session, viewer->live);
	int status = session__start(session, &first);

	if (status)
		return status;
	const pthread_t thread = thread_start("bpfthr-view", view, viewer);
	const int error = keep_recording(session, viewer->live);

	live_profile__ask_to_end(viewer->live);
	status = session__stop(session);
	live_profile__end(viewer->live);
	await_viewer(thread);
	if (!viewer->error)
		return status ?: error != 0;
	__fpurge(stdout);
	clearerr(stdout);
	if (viewer->error == -EPIPE)
		return EXIT_SUCCESS;
	log_failure("cannot write to standard output: %s.", strerror(-viewer->error));
	return EXIT_FAILURE;
}

/* The keys are the screen's, so a command that would share them reads /dev/null instead. */
static int open_session(const struct arguments *arguments, bool keeps_keyboard,
			struct session **session)
{
	AUTO_CLOSE int keyboard = keeps_keyboard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : -1;
	AUTO_CLOSE int nothing = keyboard < 0 ? -1 : open("/dev/null", O_RDONLY | O_CLOEXEC);

	if (nothing >= 0)
		dup2(nothing, STDIN_FILENO);
	const int status = sampling_options_open(arguments, &interactive_defaults, session);

	if (nothing >= 0)
		dup2(keyboard, STDIN_FILENO);
	return status;
}

static int run_top(const struct arguments *arguments)
{
	struct viewer viewer = {
		.screen = { .save = top_save, .shares_terminal = arguments->operand_count > 0 },
		.as_json = arguments__has(arguments, "json"),
	};
	AUTO(folding__free) struct folding folding = { 0 };
	struct session *session = NULL;

	if (reader_folding(arguments, &folding))
		return EXIT_USAGE;
	viewer.full_screen = !viewer.as_json && screen_is_possible();
	int status = open_session(arguments, viewer.full_screen, &session);

	if (status)
		return status;
	if (viewer.full_screen)
		screen_prepare();
	const struct live_options options = { folding, arguments__has(arguments, "show-idle") };

	status = live_profile__new(&options, &viewer.live) ? EXIT_FAILURE : watch(session, &viewer);
	session__free(session);
	live_profile__free(viewer.live);
	return status;
}

const struct command top_command = {
	.name = "top",
	.usage = "[OPTIONS] (-- COMMAND... | TARGET)",
	.summary = "Watch functions, threads, processes or containers live",
	.description =
		"Samples as record does, and shows the busiest. \"now\" is the last second, in percent of one core, or as a rate for an event that is not a time; the other columns count from the start. It needs root.\n\n"
		"Keys: f, t, p and c, or Tab, choose the view; Enter opens a function's callers and Esc goes back; / filters; o changes the order; Space pauses; e, or w, shows the next event, such as CPU time instead of waiting under --off-cpu; s saves the profile so far; q quits.\n\n"
		"Without a terminal, or with --json, it prints a snapshot each second, and one of the whole run at the end.",
	.groups = { &target_options, &sampling_options, &view_options, &json_options,
		    &frame_options, &container_options },
	.operands = OPERANDS_COMMAND,
	.run = run_top,
};
