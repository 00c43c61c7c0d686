/* What the programs need to know of x86-64. */
#pragma once

#include "bpf/state.h"

enum {
	RED_ZONE = 128,
	THREAD_DESCRIPTOR_BYTES = 0, /* How far pthread_self() may be below the thread pointer. */
	SYSTEM_CALL_MREMAP = 25,
	PERF_CONTEXT_PC = 16, /* In words, from the start of a perf program's context. */
	PERF_CONTEXT_PERIOD = 21,
	KPROBE_ARGUMENT_0 = 14,
	KPROBE_ARGUMENT_1 = 13,
	KPROBE_ARGUMENT_2 = 12,
	KPROBE_ARGUMENT_3 = 11,
	/* A signal frame's uc_stack lies this far below a multiple of the step, */
	SIGNAL_FRAME_STEP = 64,
	SIGNAL_FRAME_SKEW = 48,
	SIGNAL_FRAME_SAVED_SP = 144, /* and the interrupted stack pointer this far above it. */
	GO_THREAD_LOCAL_G = -8, /* From the thread pointer, unless C code has taken that place. */
};

/* Go code keeps its `g` here. */
static __always_inline uint64_t go_register(const struct pt_regs *registers)
{
	return registers->r14;
}

static __always_inline uint64_t frame_pointer(const struct pt_regs *registers)
{
	return registers->bp;
}

static __always_inline uint64_t user_pc(const struct pt_regs *registers)
{
	return registers->ip;
}

static __always_inline bool is_32_bit(const struct pt_regs *registers)
{
	return registers->cs == 0x23;
}

/* Its number; negative outside one. */
static __always_inline long system_call(const struct pt_regs *registers)
{
	return (long)registers->orig_ax;
}

/* The first five of the system call. */
static __always_inline void save_arguments(uint64_t *out, const struct pt_regs *registers)
{
	out[0] = registers->di;
	out[1] = registers->si;
	out[2] = registers->dx;
	out[3] = registers->r10;
	out[4] = registers->r8;
}

/* One of a function's first three, at its entry. */
static __always_inline uint64_t call_argument(const struct pt_regs *registers, const int number)
{
	return number == 0 ? registers->di : number == 1 ? registers->si : registers->dx;
}

/* Of a function, or of a system call. */
static __always_inline uint64_t call_result(const struct pt_regs *registers)
{
	return registers->ax;
}

static __always_inline uint64_t return_address_at_entry(const struct pt_regs *registers)
{
	uint64_t address;

	bpf_probe_read_user(&address, sizeof(address), (void *)registers->sp);
	return address;
}

/* Whether the current thread is still in the call that began with these. An exception or a longjmp
 * may have left it. */
static __always_inline bool is_call_under_way(const struct pt_regs *registers, uint64_t sp,
					      uint64_t return_address)
{
	const uint64_t deepest_call = 64 << 10;
	uint64_t word;

	return sp - registers->sp < deepest_call &&
	       bpf_probe_read_user(&word, sizeof(word), (void *)sp) == 0 && word == return_address;
}

static __always_inline uint64_t thread_pointer(const struct task_struct *task)
{
	return task->thread.fsbase;
}

static __always_inline void save_registers(uint64_t *out, const struct pt_regs *registers)
{
	out[0] = registers->ax;
	out[1] = registers->dx;
	out[2] = registers->cx;
	out[3] = registers->bx;
	out[4] = registers->si;
	out[5] = registers->di;
	out[6] = registers->bp;
	out[7] = registers->sp;
	out[8] = registers->r8;
	out[9] = registers->r9;
	out[10] = registers->r10;
	out[11] = registers->r11;
	out[12] = registers->r12;
	out[13] = registers->r13;
	out[14] = registers->r14;
	out[15] = registers->r15;
}
