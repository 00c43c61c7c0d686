// Leaves allocators in the ways that a return probe would break, and prints accounts as heap.c
// does.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include <csetjmp>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <new>

#define CALLER extern "C" __attribute__((noinline))

struct alignas(128) Wide {
	char bytes[256];
};

static void *volatile kept;
static volatile size_t impossible = SIZE_MAX / 4;
static jmp_buf way_out;
static ucontext_t home, fiber;

CALLER void by_new()
{
	delete static_cast<long *>(kept = new long);
	delete[] static_cast<char *>(kept = new char[1000]);
	delete static_cast<Wide *>(kept = new Wide);
	kept = new (std::nothrow) char[50];
	kept = new Wide;
}

// Its frame covers the abandoned call's, without writing to all of it.
CALLER void after_escape()
{
	volatile char padding[512];

	padding[0] = 0;
	kept = new char[300 + padding[0]];
}

CALLER void in_fiber()
{
	kept = new char[40];
	swapcontext(&fiber, &home);
}

// The system calls that return probes make on x86-64 are fatal.
static void forbid_probe_calls()
{
	sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 335, 1, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 336, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	sock_fprog program = { sizeof(rules) / sizeof(*rules), rules };

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
		abort();
}

int main()
{
	static char stack[1 << 16];

	forbid_probe_calls();
	by_new();
	try {
		kept = new char[impossible];
	} catch (const std::bad_alloc &) {
		after_escape();
	}
	std::set_new_handler([] { longjmp(way_out, 1); });
	if (setjmp(way_out))
		after_escape();
	else
		kept = new char[impossible];
	getcontext(&fiber);
	fiber.uc_stack = { stack, 0, sizeof(stack) };
	makecontext(&fiber, in_fiber, 0);
	swapcontext(&home, &fiber);
	puts("by_new 1570 306\nafter_escape 600 600\nin_fiber 40 40");
}
