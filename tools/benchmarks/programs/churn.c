/*
 * churn processes COUNT          runs /bin/true so many times, one after another
 * churn threads COUNT            likewise starts threads
 * churn stacks MILLISECONDS N    computes for so much CPU time, in N different stacks
 */
#include <err.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

enum {
	DEPTH = 24
};

static void run_process(void)
{
	const pid_t child = fork();
	int status;

	if (child == 0) {
		execl("/bin/true", "true", NULL);
		_exit(EXIT_FAILURE);
	}
	if (child < 0 || waitpid(child, &status, 0) != child || status != 0)
		errx(EXIT_FAILURE, "cannot run /bin/true");
}

static void *do_nothing(void *unused)
{
	return unused;
}

static void run_thread(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, do_nothing, NULL) || pthread_join(thread, NULL))
		errx(EXIT_FAILURE, "cannot start a thread");
}

static void descend(uint64_t path, int depth);

/* The stores keep the two apart, and their calls from being jumps. */
static volatile int last_turn;

static __attribute__((noinline)) void turn_left(uint64_t path, int depth)
{
	descend(path, depth);
	last_turn = 0;
}

static __attribute__((noinline)) void turn_right(uint64_t path, int depth)
{
	descend(path, depth);
	last_turn = 1;
}

static void descend(uint64_t path, int depth)
{
	if (depth)
		(path & 1 ? turn_right : turn_left)(path >> 1, depth - 1);
	else
		for (volatile int i = 0; i < 10000; i++)
			continue;
}

static void walk_stacks(uint64_t milliseconds, uint64_t count)
{
	for (uint64_t i = 0; clock_read(CLOCK_THREAD_CPUTIME_ID) < milliseconds * MILLISECOND; i++)
		descend(i % count, DEPTH);
}

int main(int argc, char **argv)
{
	if (argc == 4 && strcmp(argv[1], "stacks") == 0)
		walk_stacks(atol(argv[2]), atol(argv[3]));
	else if (argc == 3)
		for (long left = atol(argv[2]); left > 0; left--)
			(strcmp(argv[1], "threads") == 0 ? run_thread : run_process)();
	else
		errx(EXIT_FAILURE, "usage: churn processes|threads COUNT | stacks MILLISECONDS N");
	return 0;
}
