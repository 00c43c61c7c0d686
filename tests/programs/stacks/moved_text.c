/*
 * usage: moved_text copied|remapped|replaced [wait]
 *
 * Puts anonymous memory in the place of some of its text, as loaders for huge pages do, and runs
 * there. Replaced text has the same shape as the file's, but other instructions.
 */
#include <string.h>
#include <sys/mman.h>

#include "witness/witness.h"

#define MOVED __attribute__((section("moved"))) OWN_FRAME

enum {
	SIZE = 64 << 10, /* A whole number of pages on any machine. */
	TURNS = 300,
};

extern char moved_start[] __asm__("__start_moved");

__asm__(".pushsection moved, \"ax\", %progbits; .subsection 9; .balign 65536; .popsection");

static OWN_FRAME void stay(void)
{
	for (volatile int i = 0; i < 100000; i++)
		;
}

static MOVED void crunch(long count)
{
	for (volatile long i = 0; i < count; i++)
		;
}

static MOVED void serve(void)
{
	for (int i = 0; i < TURNS; i++) {
		crunch(400000);
		stay();
	}
}

/* Writes a loop that counts down from its argument. */
static void replace(char *function)
{
#ifdef __x86_64__
	static const uint8_t text[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3 };
#else
	static const uint32_t text[] = { 0xf1000400, 0x54ffffe1, 0xd65f03c0 };
#endif
	memcpy(function, text, sizeof(text));
}

int main(int count, char **arguments)
{
	const int flags = MAP_PRIVATE | MAP_ANONYMOUS;
	char *copy = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, flags, -1, 0);

	CHECK(count > 1 && copy != MAP_FAILED);
	const bool is_replaced = strcmp(arguments[1], "replaced") == 0;

	memcpy(copy, moved_start, SIZE);
	if (is_replaced)
		replace(copy + ((char *)crunch - moved_start));
	if (strcmp(arguments[1], "remapped") == 0) {
		CHECK(mprotect(copy, SIZE, PROT_READ | PROT_EXEC) == 0);
		CHECK(mremap(copy, SIZE, SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, moved_start) !=
		      MAP_FAILED);
	} else {
		CHECK(mmap(moved_start, SIZE, PROT_READ | PROT_WRITE, flags | MAP_FIXED, -1, 0) !=
		      MAP_FAILED);
		memcpy(moved_start, copy, SIZE);
		CHECK(mprotect(moved_start, SIZE, PROT_READ | PROT_EXEC) == 0);
	}
	__builtin___clear_cache(moved_start, moved_start + SIZE);
	if (count > 2)
		witness_await_recorder(getpid());
	if (is_replaced)
		crunch(500000000);
	else
		serve();
	return 0;
}
