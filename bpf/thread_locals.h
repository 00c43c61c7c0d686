/* Finding a thread's block of the thread-local variables of a runtime's file. */
#pragma once

#include "bpf/runtime_walk.h"

enum {
	/* A descriptor's argument is a pointer if the library was loaded late, and no pointer is
	 * this small. */
	LARGEST_STATIC_OFFSET = 1 << 22,
};

/* 0 if the thread has none yet. A table may be out of date, so check what is found there. */
static __noinline uint64_t walk__thread_locals(const struct runtime_walk *walk,
					       const struct thread_locals *locals)
{
	const struct workspace *space = walk->space;

	if (!space->thread_pointer || locals->model == LOCALS_NONE)
		return 0;
	if (locals->model == LOCALS_FIXED)
		return space->thread_pointer + locals->offset;
	uint64_t word = walk__word(walk, space->bias + locals->slot);

	if (locals->model == LOCALS_BY_OFFSET ||
	    (locals->model == LOCALS_BY_DESCRIPTOR &&
	     word + LARGEST_STATIC_OFFSET < 2 * LARGEST_STATIC_OFFSET))
		return word ? space->thread_pointer + word + locals->offset : 0;
	if (locals->model == LOCALS_BY_DESCRIPTOR)
		word = walk__word(walk, word);
	const uint64_t table = walk__word(walk, space->thread_pointer + locals->table);
	const uint64_t block = word ? walk__word(walk, table + word * locals->entry_bytes) : 0;

	return block == UINT64_MAX ? 0 : block;
}
