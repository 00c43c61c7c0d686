/* Finding that a thread is still beneath the large frame that user space has told of. */
#pragma once

#include "bpf/user_memory.h"

enum {
	NEAR_CALL = 4096, /* Two calls this near each other are taken to be one function's. */
};

struct stack_hole {
	uint64_t low, high;
};

struct caller_check {
	const struct frame_hint *hint;
	uint64_t high, digest;
	struct task_struct *remote;
};

static long digest_caller(uint32_t index, struct caller_check *check)
{
	uint64_t place = index;

	barrier_var(place);
	if (place >= HINT_CALLERS)
		return 1;
	const uint64_t slot = check->high + check->hint->caller_slots[place];

	check->digest = frame_hint__digest(check->digest, read_user_word(slot, check->remote));
	return 0;
}

/* Only 32 bits are compared, since the others may hold a pointer's signature. */
static __always_inline bool is_making_a_call(const struct frame_hint *hint,
					     struct task_struct *remote)
{
	const uint32_t distance = read_user_word(hint->callee_slot, remote) - hint->callee_return;

	return distance + NEAR_CALL < 2 * NEAR_CALL;
}

/*
 * Sets `hole` to what need not be copied of the thread's stack, if anything. Stale words can
 * deceive this, as can a hint that is being rewritten. The walk then stops at the hole, and says
 * so.
 */
static __noinline void find_hole(struct stack_hole *hole, uint64_t thread, uint64_t sp,
				 struct task_struct *remote)
{
	const struct frame_hint *hint = &controls.frame_hints[frame_hint__slot(thread)];

	if (hint->thread != thread || sp > hint->bottom ||
	    (sp < hint->bottom && !is_making_a_call(hint, remote)))
		return;
	const struct stack_hole found = { hint->low, hint->high };
	struct caller_check check = { hint, found.high, found.low, remote };

	bpf_loop(hint->caller_count, digest_caller, &check, 0);
	if (check.digest == hint->digest)
		*hole = found;
}
