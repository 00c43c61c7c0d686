/* Histories that start before the recorder. */
#include <poll.h>

#include "history.h"

static bool finished;

static OWN_FRAME void *unwanted(void *unused)
{
	WITNESS();
	do
		work(10);
	while (!__atomic_load_n(&finished, __ATOMIC_RELAXED));
	return unused;
}

static OWN_FRAME void *wanted(void *unused)
{
	WITNESS();
	witness_await_recorder(gettid());
	const pthread_t offspring = start_thread_in(unwanted, NULL);

	work(100);
	__atomic_store_n(&finished, true, __ATOMIC_RELAXED);
	join_thread(offspring);
	return unused;
}

HISTORY(one_thread_of_three)
{
	WITNESS();
	const pthread_t thread = start_thread_in(wanted, NULL);

	unwanted(NULL);
	join_thread(thread);
}

HISTORY(busy_once_attached)
{
	WITNESS();
	witness_await_recorder(getpid());
	work(100);
}

static OWN_FRAME _Noreturn void serve_with_child(int gate)
{
	WITNESS();
	const pid_t child = fork();
	char nothing;

	CHECK(read(gate, &nothing, 1) == 0);
	work(40);
	if (child != 0)
		reap(child);
	_exit(0);
}

/* A child and a grandchild wait for work; another child comes later. */
HISTORY(server)
{
	WITNESS();
	int gate[2];

	CHECK(pipe(gate) == 0);
	const pid_t early = fork();

	if (early == 0) {
		close(gate[1]);
		serve_with_child(gate[0]);
	}
	witness_await_recorder(getpid());
	close(gate[1]);
	const pid_t late = fork();

	if (late == 0)
		become(other_twin(), "busy", 40);
	reap(early);
	reap(late);
}

/* A byte on stdin, or its end. */
static bool told_to_go_on(void)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	char byte;

	return poll(&input, 1, 0) == 1 && read(STDIN_FILENO, &byte, 1) >= 0;
}

/* Forks, execs and maps code without a pause. Told to go on, it settles down in another program. */
HISTORY(storm)
{
	WITNESS();
	if (!atoi(argument))
		witness_await_recorder(getpid());
	for (int i = 0; i < 8; i++) {
		const pid_t child = fork();

		visit_plugin(i + (child == 0), 0.3);
		if (child == 0)
			become(i / 2, "busy", 1);
		reap(child);
	}
	become(other_twin(), told_to_go_on() ? "calm" : __func__, 1);
}

HISTORY(calm)
{
	WITNESS();
	void *plugin = open_plugin(other_twin());

	while (!told_to_go_on())
		run_plugin(plugin, 10);
}
