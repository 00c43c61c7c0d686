#include "cli/output_watch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/guarded_file.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/thread.h"
#include "base/units.h"

#define PATIENCE (10 * SECOND)
#define PROBE_INTERVAL (500 * MILLISECOND)
#define GIVING_UP SIGRTMIN

enum {
	STATUS_SIGNALLED = 128
};

/* What the path names, or else the nearest folder that exists. */
static int find_place(const char *path)
{
	AUTO_FREE char *copy = string_copy(path);
	int fd;

	for (char *rest = copy; (fd = open(rest, O_PATH | O_CLOEXEC)) < 0 && errno == ENOENT &&
				strcmp(rest, ".") != 0;)
		rest = dirname(rest);
	return fd;
}

static _Noreturn void stand_in_for(pid_t recorder, const sigset_t *signals)
{
	close_range(0, UINT_MAX, 0);
	for (;;) {
		siginfo_t signal;
		int status;

		if (sigwaitinfo(signals, &signal) < 0)
			continue;
		if (signal.si_signo == GIVING_UP)
			_exit(EXIT_FAILURE);
		if (waitpid(recorder, &status, WNOHANG) == recorder)
			_exit(WIFSIGNALED(status) ? STATUS_SIGNALLED + WTERMSIG(status)
						  : WEXITSTATUS(status));
		/* The keyboard's signals reach it by themselves. */
		if (signal.si_signo == SIGHUP || signal.si_code <= SI_USER)
			kill(recorder, signal.si_signo);
	}
}

static int continue_in_child(pid_t parent)
{
	const int passed[] = { SIGINT,	SIGTERM, SIGQUIT, SIGHUP,
			       SIGUSR1, SIGUSR2, SIGCHLD, GIVING_UP };
	sigset_t signals, before;

	sigemptyset(&signals);
	for (size_t i = 0; i < ARRAY_SIZE(passed); i++)
		sigaddset(&signals, passed[i]);
	sigprocmask(SIG_BLOCK, &signals, &before);
	const sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
	const pid_t child = fork();

	if (child < 0)
		return log_error(-errno, "cannot start a process: %m. Check `ulimit -a`.");
	if (child)
		stand_in_for(child, &signals);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != parent)
		_exit(EXIT_FAILURE);
	signal(SIGCHLD, on_child);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return 0;
}

int output_watch__open(struct output_watch *watch, const char *path)
{
	AUTO_CLOSE int handle = find_place(path);
	struct stat status;

	*watch = (struct output_watch){ .path = path };
	if (file_cached_status(handle, &status) != 0 ||
	    !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) ||
	    guarded_has_server(handle) <= 0)
		return 0;
	watch->parent = getpid();
	watch->handle = take_fd(&handle);
	return continue_in_child(watch->parent);
}

/* This process may linger, so it lets go of the user's pipes and of the kernel's programs. */
static void close_other_files(int handle)
{
	struct dirent **entries = NULL;
	struct stat output = { 0 }, status;

	file_cached_status(handle, &output);
	for (int i = scandir("/proc/self/fd", &entries, NULL, NULL); i-- > 0;) {
		const int fd = (int)strtol(entries[i]->d_name, NULL, 10);

		if (file_cached_status(fd, &status) == 0 && status.st_dev != output.st_dev)
			close(fd);
		free(entries[i]);
	}
	free(entries);
}

static _Noreturn void give_up(const struct output_watch *watch)
{
	log_failure(
		"cannot finish %s: its filesystem has not answered for %s. What was written before it stopped can be read once it is back.",
		watch->path, units_duration(PATIENCE).text);
	close_other_files(watch->handle);
	kill(watch->parent, GIVING_UP);
	_exit(EXIT_FAILURE);
}

static void *probe(void *argument)
{
	struct output_watch *watch = argument;
	uint64_t answered_at = clock_now();
	struct timespec next = timespec_of(answered_at + PROBE_INTERVAL);

	while (sem_clockwait(&watch->done, CLOCK_MONOTONIC, &next) != 0) {
		if (guarded_filesystem_type(watch->handle) != -ETIMEDOUT)
			answered_at = clock_now();
		else if (clock_now() - answered_at >= PATIENCE)
			give_up(watch);
		next = timespec_of(clock_now() + PROBE_INTERVAL);
	}
	return NULL;
}

void output_watch__begin_ending(struct output_watch *watch)
{
	if (!watch->parent)
		return;
	sem_init(&watch->done, 0, 0);
	watch->thread = thread_start("bpfthr-watch", probe, watch);
	watch->is_running = true;
}

void output_watch__close(struct output_watch *watch)
{
	if (watch->is_running) {
		sem_post(&watch->done);
		pthread_join(watch->thread, NULL);
		sem_destroy(&watch->done);
	}
	if (watch->parent)
		close(watch->handle);
}
