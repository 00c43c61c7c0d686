/* How a runtime takes a walk through the code that it has generated, by its own tables. */
#pragma once

#include "unwind/frame.h"

struct address_space;

/* A frame in code that has no file. All of it is untrusted. */
struct generated_step {
	/* Its registers and the stack. Only an interrupted frame is sure to have any but the frame
	 * pointer, and on arm64 a frame record leaves even the stack pointer unknown. */
	struct frame *frame;
	uint64_t pc;
	enum arrival arrival;
	size_t depth;  /* 0 for the leaf, whose next instructions are in the snapshot. */
	uint64_t time; /* Of the sample. */
	/* Whether a file's code has a call just before that address. */
	bool (*follows_call)(const struct generated_step *step, uint64_t pc);
	struct unwinder *unwinder;
	const struct address_space *space;

	/* The results. `code` counts unless the outcome is one of the first two. */
	struct stepped_code code;
	struct {
		uint64_t pc, sp, fp;
	} caller; /* Its `sp` must be above the frame's, or the same if that was interrupted. */
};

enum step_outcome {
	STEP_FOREIGN,	/* The code is not the runtime's, so the walk goes by the frame pointer. */
	STEP_UNREAD,	/* The same, but it may be the runtime's, so the stack is incomplete. */
	STEP_TAKEN,	/* `caller` is set. */
	STEP_BY_RECORD, /* The frame pointer leads to the caller, once any prologue has set it. */
	STEP_ENDED,	/* The walk ends with this frame, as `frame->failure` says. */
	STEP_NO_FRAME,	/* No call returns to that pc, so the walk has gone astray. */
};

struct stepper {
	enum step_outcome (*step)(void *state, struct generated_step *step);
	void *state;
	uint64_t deadline; /* Past this time, steps are STEP_UNREAD. */
};
