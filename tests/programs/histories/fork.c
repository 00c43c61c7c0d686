#include <errno.h>
#include <linux/sched.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/syscall.h>

#include "history.h"

/* Parent and child then map different code at one address. */
static OWN_FRAME void *forker(void *unused)
{
	WITNESS();
	const pid_t child = fork();

	work(20);
	visit_plugin(child == 0, 40);
	if (child == 0)
		become(other_twin(), "busy", 20);
	reap(child);
	return unused;
}

HISTORY(fork_from_any_thread)
{
	WITNESS();
	join_thread(start_thread_in(forker, NULL));
	forker(NULL);
}

HISTORY(vfork_works_first)
{
	WITNESS();
	for (int i = 0; i < 3; i++) {
		const pid_t child = vfork();

		if (child == 0) {
			work(20);
			become(other_twin(), "busy", 20);
		}
		work(20);
		reap(child);
	}
}

HISTORY(spawn_short_lived)
{
	for (int i = 0; i < atoi(argument); i++) {
		char *argv[] = { (char *)twin_program(i), "busy", "2", NULL };
		pid_t child;

		CHECK(posix_spawn(&child, argv[0], NULL, NULL, argv, environ) == 0);
		reap(child);
	}
}

/* It shares the parent's thread-local variables too, so the parent only waits meanwhile. */
static OWN_FRAME int lodger(void *pipe_ends)
{
	void *plugin;

	CHECK(read(*(int *)pipe_ends, &plugin, sizeof(plugin)) == sizeof(plugin));
	run_plugin(plugin, 50);
	become(other_twin(), "busy", 50);
}

HISTORY(share_memory_only)
{
	static char stack[256 << 10] __attribute__((aligned(16)));
	int ends[2];

	CHECK(pipe(ends) == 0);
	const pid_t child = clone(lodger, stack + sizeof(stack), CLONE_VM | SIGCHLD, ends);
	void *plugin = open_plugin(0);

	CHECK(write(ends[1], &plugin, sizeof(plugin)) == sizeof(plugin));
	reap(child);
	run_plugin(plugin, 50);
}

HISTORY(daemonize)
{
	WITNESS();
	int alive[2];
	char nothing;

	CHECK(pipe(alive) == 0);
	const pid_t child = fork();

	if (child == 0) {
		const pid_t parent = getpid();

		CHECK(setsid() > 0);
		if (fork() != 0)
			_exit(0);
		while (getppid() == parent)
			usleep(1000);
		work(50);
		become(other_twin(), "busy", 50);
	}
	reap(child);
	close(alive[1]);
	CHECK(read(alive[0], &nothing, 1) == 0);
}

static OWN_FRAME void *first_holder(void *tid)
{
	WITNESS();
	*(pid_t *)tid = gettid();
	work(15);
	return NULL;
}

static pid_t fork_as(pid_t pid)
{
	struct clone_args arguments = { .exit_signal = SIGCHLD,
					.set_tid = (uintptr_t)&pid,
					.set_tid_size = 1 };
	long child;

	/* A joined thread keeps its number for a moment. */
	while ((child = syscall(SYS_clone3, &arguments, sizeof(arguments))) < 0 && errno == EEXIST)
		usleep(1000);
	return (pid_t)child;
}

/* One number is a thread's, and then that of several processes. */
HISTORY(reuse_number)
{
	WITNESS();
	pid_t number;

	join_thread(start_thread_in(first_holder, &number));
	for (int i = 0; i < atoi(argument); i++) {
		const pid_t child = fork_as(number);

		if (child == 0) {
			visit_plugin(i, 10);
			become(i, "busy", 10);
		}
		reap(child);
	}
}
