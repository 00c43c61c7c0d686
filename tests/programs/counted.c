/*
 * counted ACTION COUNT
 *
 * Does one of these so many times, in a seeded random order from three callers, and prints how
 * often each caller did it: call (which also passes a USDT probe), getppid, fault.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "witness/witness.h"

enum {
	PAGES = 4096
};

/* The kernel adds to it while the probe is watched. */
volatile unsigned short probe_semaphore __attribute__((section(".probes")));
static volatile long done[3];

static OWN_FRAME void call(void)
{
	if (probe_semaphore)
		asm volatile("1: nop\n"
			     ".pushsection .note.stapsdt, \"\", %%note\n"
			     ".balign 4\n"
			     ".4byte 8, 3f - 2f, 3\n"
			     ".asciz \"stapsdt\"\n"
			     "2: .8byte 1b, 0, probe_semaphore\n"
			     ".asciz \"counted\", \"passed\", \"\"\n"
			     "3: .balign 4\n"
			     ".popsection" ::
				     : "memory");
}

static OWN_FRAME void ask_kernel(void)
{
	CHECK(getppid() >= 0);
}

static char *pages;
static size_t page_size;

static OWN_FRAME void fault(void)
{
	static size_t touched;

	pages[touched * page_size] = 1;
	if (++touched == PAGES) {
		madvise(pages, PAGES * page_size, MADV_DONTNEED);
		touched = 0;
	}
}

#define CALLER(name, index)                              \
	static OWN_FRAME void name(void (*action)(void)) \
	{                                                \
		action();                                \
		done[index]++;                           \
	}
CALLER(often, 0)
CALLER(sometimes, 1)
CALLER(seldom, 2)

int main(int argc, char **argv)
{
	CHECK(argc == 3);
	void (*action)(void) = strcmp(argv[1], "call") == 0    ? call
			       : strcmp(argv[1], "fault") == 0 ? fault
							       : ask_kernel;

	page_size = getpagesize();
	pages = mmap(NULL, PAGES * page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
		     -1, 0);
	CHECK(pages != MAP_FAILED);
	madvise(pages, PAGES * page_size, MADV_NOHUGEPAGE);
	action();
	for (long left = atol(argv[2]); left > 0; left--) {
		const long tenth = lrand48() % 10;

		(tenth < 6 ? often : tenth < 9 ? sometimes : seldom)(action);
	}
	printf("{\"often\": %ld, \"sometimes\": %ld, \"seldom\": %ld}\n", done[0], done[1],
	       done[2]);
	return 0;
}
