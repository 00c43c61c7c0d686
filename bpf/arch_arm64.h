/* What the programs need to know of arm64. */
#pragma once

#include "bpf/state.h"

enum {
	RED_ZONE = 0,
	THREAD_DESCRIPTOR_BYTES =
		4096, /* How far pthread_self() may be below the thread pointer. */
	SYSTEM_CALL_MREMAP = 216,
	PERF_CONTEXT_PC = 32, /* In words, from the start of a perf program's context. */
	PERF_CONTEXT_PERIOD = 34,
	KPROBE_ARGUMENT_0 = 0,
	KPROBE_ARGUMENT_1 = 1,
	KPROBE_ARGUMENT_2 = 2,
	KPROBE_ARGUMENT_3 = 3,
	/* A signal frame's uc_stack lies this far below a multiple of the step, */
	SIGNAL_FRAME_STEP = 16,
	SIGNAL_FRAME_SKEW = 0,
	SIGNAL_FRAME_SAVED_SP = 416, /* and the interrupted stack pointer this far above it. */
	GO_THREAD_LOCAL_G = 16, /* From the thread pointer, unless C code has taken that place. */
};

/* Go code keeps its `g` here. */
static __always_inline uint64_t go_register(const struct pt_regs *registers)
{
	return registers->regs[28];
}

static __always_inline uint64_t frame_pointer(const struct pt_regs *registers)
{
	return registers->regs[29];
}

static __always_inline uint64_t user_pc(const struct pt_regs *registers)
{
	return registers->pc;
}

static __always_inline bool is_32_bit(const struct pt_regs *registers)
{
	return registers->pstate & 0x10;
}

/* Its number; negative outside one. */
static __always_inline long system_call(const struct pt_regs *registers)
{
	return registers->syscallno;
}

/* The first five of the system call. */
static __always_inline void save_arguments(uint64_t *out, const struct pt_regs *registers)
{
	bpf_probe_read_kernel(out, 5 * sizeof(*out), &registers->regs);
	out[0] = registers->orig_x0;
}

/* One of a function's first three, at its entry. */
static __always_inline uint64_t call_argument(const struct pt_regs *registers, const int number)
{
	return registers->regs[number];
}

/* Of a function, or of a system call. */
static __always_inline uint64_t call_result(const struct pt_regs *registers)
{
	return registers->regs[0];
}

/* Pointer authentication signs with the bits above. */
#define ADDRESS_BITS ((1ULL << 48) - 1)

static __always_inline uint64_t return_address_at_entry(const struct pt_regs *registers)
{
	return registers->regs[30] & ADDRESS_BITS;
}

/* Whether the current thread is still in the call that began with these. An exception or a longjmp
 * may have left it. */
static __always_inline bool is_call_under_way(const struct pt_regs *registers, uint64_t sp,
					      uint64_t return_address)
{
	uint64_t record[2] = { frame_pointer(registers), return_address_at_entry(registers) };

	for (int depth = 0; depth < 32; depth++) {
		if ((record[1] & ADDRESS_BITS) == return_address)
			return true;
		if (record[0] >= sp ||
		    bpf_probe_read_user(record, sizeof(record), (void *)record[0]))
			break;
	}
	return false;
}

static __always_inline uint64_t thread_pointer(const struct task_struct *task)
{
	return task->thread.uw.tp_value;
}

/* x0 to x30 and sp lie in the order of their DWARF numbers. */
static __always_inline void save_registers(uint64_t *out, const struct pt_regs *registers)
{
	bpf_probe_read_kernel(out, RECORD_REGISTERS * sizeof(*out), &registers->regs);
}
