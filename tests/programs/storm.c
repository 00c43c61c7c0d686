/* Forks, execs, exits, starts threads, allocates, maps and moves code and wakes others, for ever.
 */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "witness/witness.h"

enum {
	MAPPED_BYTES = 64 << 10,
	DEEP_FRAMES = 24,
	FRAME_BYTES = 60 << 10, /* Together, more than a sample copies. */
};

static OWN_FRAME void probed(void)
{
	getppid();
}

/* Failures are expected, since memory may be short. */
static OWN_FRAME void map_code(void)
{
	char *code = mmap(NULL, 2 * (size_t)MAPPED_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	void *volatile block = malloc(1);

	free(realloc(block, MAPPED_BYTES));
	if (code == MAP_FAILED)
		return;
	memset(code, 1, MAPPED_BYTES);
	mremap(code, MAPPED_BYTES, MAPPED_BYTES, MREMAP_MAYMOVE | MREMAP_FIXED,
	       code + MAPPED_BYTES);
	munmap(code, 2 * (size_t)MAPPED_BYTES);
}

/* Most pages of these frames are never touched, so each faults as it is copied. */
static OWN_FRAME char descend(int depth)
{
	volatile char frame[FRAME_BYTES];

	frame[0] = 0;
	if (depth)
		descend(depth - 1);
	for (int i = 0; !depth && i < 20; i++) {
		probed();
		map_code();
	}
	return frame[0];
}

static void *live_briefly(void *program)
{
	prctl(PR_SET_NAME, "brief");
	map_code();
	if (program)
		execl(program, program, "exit", NULL);
	return NULL;
}

static void run_thread(char *program)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, live_briefly, program) == 0)
		pthread_join(thread, NULL);
}

static void run_process(char *program, int turn)
{
	const pid_t child = fork();

	if (child == 0) {
		if (turn % 3 == 0)
			execl(program, program, "exit", NULL);
		if (turn % 3 == 1)
			run_thread(program);
		_exit(0);
	}
	if (child > 0)
		waitpid(child, NULL, 0);
}

int main(int argc, char **argv)
{
	for (int turn = 0; argc == 1; turn++) {
		run_process(argv[0], turn);
		run_thread(NULL);
		descend(turn % 4 ? 0 : DEEP_FRAMES);
	}
	return 0;
}
