/*
 * For LD_PRELOAD: allocation number $FAILING_ALLOCATION fails, and no other. With 0 none does, and
 * their count is printed at exit. Children that exec are left alone.
 */
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);

static long made, failing = -1;

static __attribute__((constructor)) void start(void)
{
	failing = atol(getenv("FAILING_ALLOCATION"));
	unsetenv("LD_PRELOAD");
}

static __attribute__((destructor)) void finish(void)
{
	if (failing == 0)
		fprintf(stderr, "allocations: %ld\n", made);
}

static bool fails(void)
{
	if (__atomic_add_fetch(&made, 1, __ATOMIC_RELAXED) != failing)
		return false;
	errno = ENOMEM;
	return true;
}

void *malloc(size_t size)
{
	return fails() ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
	return fails() ? NULL : __libc_calloc(count, size);
}

void *realloc(void *block, size_t size)
{
	return fails() ? NULL : __libc_realloc(block, size);
}
