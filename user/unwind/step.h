/* Moving from a frame to its caller. */
#pragma once

#include "unwind/frame.h"

struct walk {
	struct frame frame;
	uint64_t address_mask;
	uint64_t floor; /* The stack pointer, or the least that it can be if unknown. */
	unsigned jumps; /* Steps that did not go up the stack. */
	uint64_t goroutine_sp, system_sp; /* Where Go's stacks go on; 0 once used. */
};

void walk__start(struct walk *walk, const struct machine *machine,
		 const struct stack_snapshot *snapshot);
/* False when the walk ends; frame.failure then says how, which may be STACK_WHOLE. */
bool walk__step(struct walk *walk, const struct rule *rule);
