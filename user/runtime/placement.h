/* Where a runtime's frames belong among the native frames of the same stack. */
#pragma once

#include "runtime/runtime.h"
#include "unwind/unwinder.h"

/* One runtime's part of a stack record. */
struct runtime_stack {
	const struct mapped_file *file;
	const struct runtime_file *runtime;
	const struct runtime_frame *frames;
	size_t count;
};

/*
 * For each of the runtime's frames, gives the index of the native frame that is running it. That is
 * the native count where the native stack ends too soon, and for a last run that lacks its anchor
 * the next call of the entry function.
 */
void runtime_stack__place(const struct runtime_stack *stack, const struct unwound_stack *native,
			  size_t *places);
