/*
 * A thread of a Go program moves between a goroutine's stack and its own, and only the runtime's
 * records tell where they are: a `g` for each stack, and an `m` for the thread.
 */
#pragma once

#include "bpf/user_memory.h"

/* Offsets in runtime/runtime2.go. Go 1.25 dropped a word from before the last two. */
enum {
	G_STACK = 0,
	G_STACK_HIGH = 8,
	G_M = 48,
	G_SAVED_SP = 56,
	G_SAVED_LINK = 96,
	M_G0 = 0,
	M_CURRENT_G = 192,
	M_SIZE = 1024, /* Or less. */
	GO_SIGNAL_STACK_SIZE = 32 << 10,
};

enum {
	VDSO_STACK_USE = 1024,
	VDSO_SAVING_WORDS = 24,	    /* Its first function saves the frame pointer among these. */
	GO_FRAME_BELOW_RECORD = 64, /* The most, in the functions that call the vDSO. */
};

struct go_thread {
	uint32_t used_at_vdso;	   /* Of the goroutine's stack, or more; 0 if unknown. */
	bool is_goroutine_current; /* Or may be, beneath a signal handler. */
};

static __always_inline uint64_t m_of(uint64_t g, struct task_struct *remote)
{
	return g ? read_user_word(g + G_M, remote) : 0;
}

struct frame_search {
	uint64_t system_sp, low;
	uint64_t least; /* Of the words seen, as offsets from `low`. */
};

static long try_saved_word(uint32_t index, struct frame_search *search)
{
	const uint64_t place = search->system_sp - (index + 1) * sizeof(uint64_t);
	const uint64_t offset = read_user_word(place, NULL) - search->low;

	search->least = MIN(search->least, offset);
	return 0;
}

/*
 * How much of its stack a goroutine uses that has called the vDSO; 0 if unknown. Its frame pointer
 * is still in its register, or has just been saved. Not static, so the verifier checks it once.
 */
__noinline int find_use_at_vdso(const struct go_stacks *stacks, uint64_t sp, uint64_t fp)
{
	if (!stacks || stacks->system_sp - sp >= VDSO_STACK_USE)
		return 0;
	struct frame_search search = { stacks->system_sp, stacks->low, fp - stacks->low };

	bpf_loop(VDSO_SAVING_WORDS, try_saved_word, &search, 0);
	const uint64_t size = stacks->high - stacks->low;

	return search.least < size ? size - search.least + GO_FRAME_BELOW_RECORD : 0;
}

/* Leaves the results alone for any other program. `top` is set to that of the thread's own stack,
 * if the runtime made that and no C library. */
static __noinline void read_go_thread(struct go_thread *thread, struct go_stacks *stacks,
				      uint64_t *top, struct task_struct *task,
				      struct task_struct *remote)
{
	/* A read that faults is slow, so the runtime is first known by its signal stack. */
	if (task->sas_ss_size != GO_SIGNAL_STACK_SIZE)
		return;
	const uint64_t storage = thread_pointer(task);
	uint64_t g = storage ? read_user_word(storage + GO_THREAD_LOCAL_G, remote) : 0;
	uint64_t m = m_of(g, remote);

	if (!m) {
		g = go_register(user_registers(task));
		m = m_of(g, remote);
	}
	const uint64_t g0 = read_user_word(m + M_G0, remote);

	if (!m || m_of(g0, remote) != m)
		return;
	if (!storage || storage - m < M_SIZE)
		*top = read_user_word(g0 + G_STACK_HIGH, remote);
	stacks->system_sp = read_user_word(g0 + G_SAVED_SP, remote);

	uint64_t dropped = 0, current = read_user_word(m + M_CURRENT_G, remote);

	if (m_of(current, remote) != m) {
		dropped = sizeof(uint64_t);
		current = read_user_word(m + M_CURRENT_G - dropped, remote);
		if (m_of(current, remote) != m)
			return;
	}
	thread->is_goroutine_current = g != g0;
	read_user(&stacks->low, 2 * sizeof(uint64_t), current + G_STACK, remote);
	read_user(&stacks->sp, 2 * sizeof(uint64_t), current + G_SAVED_SP, remote);
	stacks->link = read_user_word(current + G_SAVED_LINK - dropped, remote);
	if (!remote && thread->is_goroutine_current)
		thread->used_at_vdso = find_use_at_vdso(stacks, user_registers(task)->sp,
							frame_pointer(user_registers(task)));
}
