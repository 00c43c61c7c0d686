/* Allocates in known ways. As it ends, it prints what each function allocated and still holds. */
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define CALLER static __attribute__((noinline, used))
#define ACCOUNT(allocated, held) account(__func__, allocated, held)

enum {
	ROUNDS = 20,
	UNIT = 1 << 16,	 /* A whole number of pages on any machine. */
	LARGE = 5 << 20, /* Allocators map such a block for itself. */
};

static struct account {
	const char *function;
	long allocated, held;
} accounts[32];

static void *volatile kept;
static volatile size_t impossible = SIZE_MAX / 2;

static void account(const char *function, long allocated, long held)
{
	struct account *entry = accounts;

	while (entry->function && entry->function != function)
		entry++;
	*entry = (struct account){ function, entry->allocated + allocated, entry->held + held };
}

static void print_accounts(void)
{
	for (const struct account *entry = accounts; entry->function; entry++)
		printf("%s %ld %ld\n", entry->function, entry->allocated, entry->held);
	fflush(stdout);
}

/* Keeps every other block. Returns how much that is. */
static long settle(void *block, long size, int round)
{
	if (round % 2)
		free(block);
	else
		kept = block;
	return round % 2 ? 0 : size;
}

#define BY(name, call)                                     \
	CALLER void by_##name(long size, int round)        \
	{                                                  \
		void *block = NULL;                        \
                                                           \
		call;                                      \
		ACCOUNT(size, settle(block, size, round)); \
	}

BY(malloc, block = malloc(size))
BY(calloc, block = calloc(size / 8, 8))
BY(memalign, block = memalign(256, size))
BY(aligned_alloc, block = aligned_alloc(64, size))
BY(posix_memalign, (void)!posix_memalign(&block, 128, size))
BY(first_realloc, block = realloc(block, size))
BY(reallocarray, block = reallocarray(block, size / 8, 8))

CALLER void by_growing(void)
{
	void *block = NULL;

	for (long size = 16; size < 4L * LARGE; size *= 4) {
		block = realloc(block, size);
		ACCOUNT(size, 0);
	}
	kept = realloc(block, 1000);
	ACCOUNT(1000, 1000);
}

CALLER void by_failing(void)
{
	void *block = malloc(700), *none;

	if (realloc(block, impossible) || malloc(impossible) ||
	    !posix_memalign(&none, 64, impossible))
		abort();
	ACCOUNT(700, 700);
}

static char *map(void *place, size_t size, int protection)
{
	return mmap(place, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | (place ? MAP_FIXED : 0),
		    -1, 0);
}

CALLER void by_mapping(void)
{
	char *holed = map(NULL, 8L * UNIT, PROT_READ | PROT_WRITE);
	char *reserved = map(NULL, 64L * UNIT, PROT_NONE);

	munmap(holed + 2L * UNIT, 3L * UNIT);
	ACCOUNT(8L * UNIT, 5L * UNIT);
	map(reserved, 4L * UNIT, PROT_READ | PROT_WRITE);
	map(reserved, UNIT, PROT_NONE);
	ACCOUNT(4L * UNIT, 3L * UNIT);
	kept = mremap(map(NULL, UNIT, PROT_READ), UNIT, 32L * UNIT, MREMAP_MAYMOVE);
	ACCOUNT(33L * UNIT, 32L * UNIT);
}

static void *free_it(void *block)
{
	free(block);
	return NULL;
}

CALLER void *for_another_thread(void)
{
	ACCOUNT(3000, 0);
	return malloc(3000);
}

static void family(void)
{
	pthread_t thread;

	for (int round = 0; round < ROUNDS; round++) {
		const long size = round < 2 ? LARGE : 64L * round * round;

		by_malloc(size, round);
		by_calloc(size, round);
		by_memalign(size, round);
		by_aligned_alloc(size, round);
		by_posix_memalign(size, round);
		by_first_realloc(size, round);
		by_reallocarray(size, round);
	}
	by_growing();
	by_failing();
	by_mapping();
	pthread_create(&thread, NULL, free_it, for_another_thread());
	pthread_join(thread, NULL);
}

#define KEEPER(name)                        \
	CALLER void *name(long size)        \
	{                                   \
		ACCOUNT(size, size);        \
		return kept = malloc(size); \
	}

KEEPER(before_fork)
KEEPER(in_child)
KEEPER(after_exec)
KEEPER(leak)

/* A child frees its own copy of a block, which leaves the parent's. */
static void descendants(char *self)
{
	void *inherited = before_fork(5000);

	for (int i = 0; i < 3; i++) {
		if (fork()) {
			wait(NULL);
			continue;
		}
		memset(accounts, 0, sizeof(accounts));
		free(inherited);
		in_child(600);
		print_accounts();
		execl(self, self, "after-exec", NULL);
		abort();
	}
}

#define CHURNER(name)                      \
	CALLER void name(long size)        \
	{                                  \
		free(kept = malloc(size)); \
		ACCOUNT(size, 0);          \
	}

CHURNER(small_blocks)
CHURNER(middling_blocks)
CHURNER(large_blocks)

/* In a fixed pattern, which sampling at a fixed interval would fall in step with. */
static void churn(long count)
{
	for (long i = 0; i < count; i++) {
		small_blocks(512);
		if (i % 2 == 0)
			middling_blocks(3072);
		if (i % 64 == 0)
			large_blocks(131072);
		if (i % 500 == 0)
			leak(1024);
	}
}

CALLER void *peak(void)
{
	ACCOUNT(LARGE, 0);
	return malloc(LARGE);
}

CALLER void by_late_allocator(__attribute__((unused)) const char *path)
{
	static void *library;

#ifndef IS_STATIC
	library = library ?: dlopen(path, RTLD_NOW);
#endif
	void *(*allocate)(size_t) = (void *(*)(size_t))dlsym(library, "malloc");

	kept = allocate(900);
	ACCOUNT(900, 900);
}

/* Does as each letter says, and echoes it. */
static void obey(const char *library)
{
	void *block = NULL;

	for (char letter; read(STDIN_FILENO, &letter, 1) == 1;) {
		if (letter == 'l')
			leak(100000);
		else if (letter == 'p')
			block = peak();
		else if (letter == 'f')
			free(block), block = NULL;
		else if (letter == 'c')
			churn(20000);
		else if (letter == 'd')
			by_late_allocator(library);
		if (write(STDOUT_FILENO, &letter, 1) != 1)
			abort();
	}
}

int main(int argc, char **argv)
{
	const char *action = argc > 1 ? argv[1] : "";

	if (strcmp(action, "family") == 0)
		family();
	else if (strcmp(action, "descendants") == 0)
		descendants(argv[0]);
	else if (strcmp(action, "after-exec") == 0)
		after_exec(70);
	else if (strcmp(action, "churn") == 0 && argc > 2)
		churn(strtol(argv[2], NULL, 10));
	else if (strcmp(action, "hoard") == 0 && argc > 2)
		for (long left = strtol(argv[2], NULL, 10); left > 0; left--)
			leak(64);
	else if (strcmp(action, "obey") == 0)
		obey(argv[2]);
	else
		return 2;
	print_accounts();
	return 0;
}
