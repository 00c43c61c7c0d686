/* Stepping out of a function on x86-64, where small ones keep no frame pointer. */
#pragma once

#include "runtime/process_memory.h"
#include "unwind/stepper.h"

enum {
	MOST_UNWIND_CODES = 24
};

/* What a function does to the stack as it begins, last step first, as Windows would describe it. */
struct prologue {
	uint8_t flags, size, code_count, frame_register;
	uint16_t codes[MOST_UNWIND_CODES];
};

bool prologue__read(struct prologue *prologue, const struct process_memory *memory,
		    uint64_t address);

/* Sets the step's caller, for a function of those bounds. `code` is SNAPSHOT_CODE bytes from the pc
 * on if the frame was interrupted, else NULL. False as for frame__load. */
bool prologue__undo(const struct prologue *prologue, uint64_t start, uint64_t end,
		    const uint8_t *code, struct generated_step *step);
