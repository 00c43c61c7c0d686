/* usage: linked NAME. Spins on stacks that only their unwind data links to one another. */
#include <string.h>
#include <sys/mman.h>

#include "witness/witness.h"

enum {
	STACK_SIZE = 16 << 20,
	ROOM_FOR_GUESTS = 32 << 10,
	TURNS = 8,
};

/* Runs the function on the stack below `top`, where it keeps the old stack pointer. */
void call_on(void (*function)(void), char *top);

__asm__(".text\n"
	".type call_on, %function\n"
	"call_on: .cfi_startproc\n"
#ifdef __x86_64__
	"mov %rsp, -16(%rsi); lea -16(%rsi), %rsp\n"
	".cfi_escape 0x0f, 5, 0x77, 0, 0x06, 0x23, 8\n" /* The CFA is *sp + 8. */
	"call *%rdi; mov (%rsp), %rsp; .cfi_def_cfa %rsp, 8; ret\n"
#else
	"str x30, [sp, -16]!; .cfi_def_cfa_offset 16; .cfi_offset x30, -16\n"
	"mov x2, sp; str x2, [x1, -16]!; mov sp, x1\n"
	".cfi_escape 0x0f, 5, 0x8f, 0, 0x06, 0x23, 16\n" /* The CFA is *sp + 16. */
	"blr x0; ldr x2, [sp]; mov sp, x2; .cfi_def_cfa sp, 16\n"
	"ldr x30, [sp], 16; .cfi_def_cfa_offset 0; .cfi_restore x30; ret\n"
#endif
	".cfi_endproc\n"
	".size call_on, . - call_on\n");

static char *home;
static int stacks_left;

static char *new_stack(void)
{
	char *stack =
		mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(stack != MAP_FAILED);
	return stack + STACK_SIZE;
}

static OWN_FRAME void leaf(void)
{
	WITNESS();
	for (int turn = 0; turn < TURNS; turn++)
		witness_spin(100);
}

static OWN_FRAME void go_further(void)
{
	WITNESS();
	stacks_left-- ? call_on(go_further, new_stack()) : leaf();
}

static OWN_FRAME void descend(int levels)
{
	WITNESS();
	volatile char locals[1000] = { 0 };

	levels ? descend(levels - 1) : go_further();
	locals[0]++;
}

/* As OCaml 5 calls C: on the thread's own stack, below what is in use there. */
static OWN_FRAME void go_home(void)
{
	WITNESS();
	call_on(leaf, home);
}

static OWN_FRAME void away_and_back(void)
{
	WITNESS();
	home = (char *)((uintptr_t)__builtin_frame_address(0) & -(uintptr_t)16) - ROOM_FOR_GUESTS;
	call_on(go_home, new_stack());
}

int main(int count, char **arguments)
{
	static const struct {
		const char *name;
		int levels, stacks;
	} shapes[] = {
		{ "away", 0, 1 },
		{ "away_from_deep_stack", 40, 1 },
		{ "twice_away", 0, 2 },
		{ "far_away", 0, 5 },
	};
	WITNESS();

	CHECK(count == 2);
	if (strcmp(arguments[1], "away_and_back") == 0)
		away_and_back();
	for (size_t i = 0; i < sizeof(shapes) / sizeof(*shapes); i++) {
		stacks_left = shapes[i].stacks;
		if (strcmp(arguments[1], shapes[i].name) == 0)
			descend(shapes[i].levels);
	}
	return 0;
}
