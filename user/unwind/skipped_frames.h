/*
 * A frame pointer leads to the nearest frame record, which need not be that of the generated
 * function that the walk is in. One that keeps none leaves its return address on the way there.
 *
 * So do calls that are long over, in slots that nothing has written since. A return address
 * therefore counts only where the frame's shape leaves no room for an old one.
 */
#pragma once

#include "unwind/frame.h"

enum code_kind {
	NO_CODE,
	GENERATED_CODE,
	FILE_CODE,
};

/* A step by the frame pointer out of generated code. */
struct record_step {
	struct frame *frame;
	uint64_t floor, record; /* The stack pointer before it, and the frame pointer. */
	enum code_kind (*code_at)(void *closure, uint64_t address);
	void *closure;
};

/* Whether it has passed over a return address. */
bool record_step__skips(const struct record_step *step);

/* For a leaf, before the step: whether its return address is at the stack pointer, as in a stub. */
bool record_step__is_from_bare_leaf(const struct record_step *step);
