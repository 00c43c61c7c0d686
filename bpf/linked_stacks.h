/*
 * A walk may go on from one stack to another, as with OCaml 5 or segmented stacks. Only the unwind
 * data knows where, so this goes by where the thread's earlier walks led, and where it last ran.
 * A wrong guess costs a few bytes and a cut stack, since every copy is walked afresh.
 */
#pragma once

#include "bpf/user_memory.h"

enum {
	BELOW_VISIT = 4 << 10,
	VISIT_COPY = 16 << 10,
	VISIT_USES = 255,
};

struct stack_range {
	uint64_t start;
	uint32_t size;
};

/* Where a thread was last seen on a stack other than its own. */
struct stack_visit {
	uint64_t thread, sp;
	uint32_t uses_left;
};

static struct stack_visit stack_visits[LINK_HINT_SLOTS];

/* The stack pointer that the thread has saved in its own stack for another one, or 0. */
static __always_inline uint64_t read_link(uint64_t thread, uint64_t sp, struct task_struct *remote)
{
	const struct link_hint *hint = &controls.link_hints[link_hint__slot(thread)];

	return hint->thread == thread && hint->uses_left && hint->slot - sp < MAX_STACK_COPY
		       ? read_user_word(hint->slot, remote)
		       : 0;
}

/* Counts as a use of it. Zeros if the thread has none. */
static __always_inline struct link_hint take_link_hint(uint64_t thread)
{
	struct link_hint *hint = &controls.link_hints[link_hint__slot(thread)];
	const struct link_hint found = *hint;

	if (found.thread != thread || !found.uses_left)
		return (struct link_hint){ 0 };
	hint->uses_left = found.uses_left - 1;
	return found;
}

static __always_inline void note_visit(uint64_t thread, uint64_t sp)
{
	stack_visits[link_hint__slot(thread)] = (struct stack_visit){ thread, sp, VISIT_USES };
}

/* This serves until user space has walked the first samples, and has found the link. */
static __always_inline struct stack_range around_last_visit(uint64_t thread)
{
	struct stack_visit *visit = &stack_visits[link_hint__slot(thread)];

	if (visit->thread != thread || !visit->uses_left)
		return (struct stack_range){ 0 };
	visit->uses_left--;
	return (struct stack_range){ visit->sp - BELOW_VISIT, VISIT_COPY };
}
