#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "history.h"

static pthread_barrier_t ready;

HISTORY(exec_chain)
{
	WITNESS();
	work(10);
	if (atoi(argument))
		become(other_twin(), __func__, atoi(argument) - 1);
}

static OWN_FRAME void *sibling(void *unused)
{
	WITNESS();
	for (;;)
		work(2);
	return unused;
}

static OWN_FRAME void *heir(void *remaining)
{
	WITNESS();
	work(15);
	if (!atoi(remaining))
		_exit(0);
	become(other_twin(), "exec_from_thread", atoi(remaining) - 1);
}

HISTORY(exec_from_thread)
{
	WITNESS();
	work(10);
	start_thread_in(sibling, NULL);
	start_thread_in(heir, argument);
	sibling(NULL);
}

/* Each contestant wants another program. */
static OWN_FRAME void *contestant(void *remaining)
{
	static int entrants;
	WITNESS();

	work(3);
	pthread_barrier_wait(&ready);
	become(__atomic_fetch_add(&entrants, 1, __ATOMIC_RELAXED), "exec_race",
	       atoi(remaining) - 1);
}

HISTORY(exec_race)
{
	WITNESS();
	work(5);
	if (!atoi(argument))
		return;
	pthread_barrier_init(&ready, NULL, 2);
	start_thread_in(contestant, argument);
	if (atoi(argument) % 2)
		contestant((void *)argument);
	join_thread(start_thread_in(contestant, argument));
}

static OWN_FRAME void *hopeful(void *path)
{
	WITNESS();
	work(30);
	CHECK(execl("/no/such/program", "none", NULL) < 0 && errno == ENOENT);
	CHECK(execl(path, "none", NULL) < 0 && errno == ENOEXEC);
	work(30);
	return NULL;
}

/* The argument is an executable file that is no program. */
HISTORY(exec_fails_early)
{
	WITNESS();
	join_thread(start_thread_in(hopeful, argument));
	hopeful((void *)argument);
}

/* The old memory is gone by the time that the kernel finds no room for the new. */
static OWN_FRAME void *doomed(void *unused)
{
	const struct rlimit no_core = { 0, 0 }, no_room = { 64 << 10, 64 << 10 };
	WITNESS();

	work(20);
	CHECK(setrlimit(RLIMIT_CORE, &no_core) == 0 && setrlimit(RLIMIT_AS, &no_room) == 0);
	execle(twin_program(other_twin()), "doomed", NULL, (char *[]){ NULL });
	return unused;
}

HISTORY(exec_fails_late)
{
	WITNESS();
	for (int i = 0; i < 4; i++) {
		const pid_t child = fork();
		int status;

		if (child == 0) {
			i % 2 ? (void)doomed(NULL) : join_thread(start_thread_in(doomed, NULL));
			_exit(EXIT_FAILURE);
		}
		CHECK(waitpid(child, &status, 0) == child && WTERMSIG(status) == SIGSEGV);
		work(10);
	}
}

/* The argument is a set-user-id copy of a twin. */
HISTORY(exec_setuid)
{
	WITNESS();
	work(50);
	execl(argument, argument, "busy_as_another", NULL);
	_exit(EXIT_FAILURE);
}

HISTORY(busy_as_another)
{
	WITNESS();
	CHECK(geteuid() != getuid());
	work(100);
}

HISTORY(interpret)
{
	WITNESS();
	work(100);
}
