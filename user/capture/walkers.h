/*
 * Walks a batch of records' user stacks, on several threads if it is large. The walks only read
 * the model and the profile's tables; whatever adds to those is left to the caller, in order.
 */
#pragma once

#include "bpf/records.h"
#include "capture/output/locations.h"
#include "capture/stepped_programs.h"

/* A frame that has no location in the profile yet, or none that is fixed. */
struct new_frame {
	struct unwound_frame frame;
	size_t depth; /* From the leaf. */
};

struct stack_walk {
	const struct stack_record *record;
	const struct map_group *group;	 /* NULL if there is nothing to walk. */
	struct stepped_program *stepped; /* Or NULL. */

	/* The results, which last until the next batch. */
	enum stack_end end;
	uint64_t outermost_sp;
	struct stack_crossing crossing;
	const uint32_t *locations; /* Leaf first; 0 for a new frame, or a stepped one. */
	size_t depth;
	const struct new_frame *new_frames;
	size_t new_frame_count;
	const struct unwound_frame *frames;    /* NULL unless a language runtime may have a part. */
	const struct large_frame *large_frame; /* Or NULL. */
	size_t walker, first_location, first_new_frame, frames_end,
		large_frame_number; /* For walkers.c. */
};

struct walkers;

/* No thread is started until a batch is large enough to share. */
struct walkers *walkers__new(size_t threads, const struct locations *locations);
/* Accepts NULL. */
void walkers__free(struct walkers *walkers);

/* How many records make a good batch. */
size_t walkers__batch_size(const struct walkers *walkers);
void walkers__walk(struct walkers *walkers, struct stack_walk *walks, size_t count);

/* How many threads keep up with so many CPUs' samples, of the CPUs that we may use. */
size_t walkers_needed(uint32_t cpu_count, uint32_t rate_hz);

/* The runtime that a section of the record's trailer is of. BPF knows files only by their sizes, so
 * it is NULL unless the right one was mapped there. */
struct mapped_file *stack_walk__file_of(const struct stack_walk *walk,
					const struct runtime_section *section);
