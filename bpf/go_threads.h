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

struct go_thread {
	uint64_t system_top; /* Of its own stack, if the runtime made that and no C library. */
	bool is_goroutine_current; /* Or may be, beneath a signal handler. */
};

static __always_inline uint64_t m_of(uint64_t g, struct task_struct *remote)
{
	return g ? read_user_word(g + G_M, remote) : 0;
}

/* Leaves both results zero for any other program. */
static __always_inline void read_go_thread(struct go_thread *thread, struct go_stacks *stacks,
					   struct task_struct *task, struct task_struct *remote)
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
		thread->system_top = read_user_word(g0 + G_STACK_HIGH, remote);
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
}
