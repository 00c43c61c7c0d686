/* A short run through a program's start, its library calls and its end.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>

#include "witness/witness.h"

static volatile int sink;

__attribute__((constructor)) static void before_main(void)
{
	sink = getpid();
}

static void after_main(void)
{
	sink = getppid();
}

static int compare(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static OWN_FRAME void realigned(size_t size)
{
	_Alignas(64) char aligned[64];
	char *sized = __builtin_alloca(size);

	snprintf(sized, size, "%d", sink);
	snprintf(aligned, sizeof(aligned), "%s %g", sized, sqrt(sink));
	sink = (int)strtol(aligned, NULL, 10);
}

static OWN_FRAME void borrow_stack(void)
{
	const pid_t child = vfork();

	if (child == 0)
		_exit(0);
	waitpid(child, NULL, 0);
}

static OWN_FRAME _Noreturn void leave(void)
{
	exit(0);
}

int main(void)
{
	const char *words[] = { "pear", "fig", "apple", "quince" };
	struct timespec now;

	atexit(after_main);
	qsort(words, sizeof(words) / sizeof(*words), sizeof(*words), compare);
	realigned(16 + strlen(words[0]));
	clock_gettime(CLOCK_MONOTONIC, &now);
	borrow_stack();
	leave();
}
