/* Programs whose runtime steps and names its own generated frames: see `struct runtime_stepping`.
 */
#pragma once

#include <pthread.h>

#include "model/entities.h"
#include "runtime/runtime.h"

/* A forked child shares its parent's, since the frames that it inherits are the parent's. */
struct stepped_program {
	const struct runtime_file *runtime;
	uint64_t serial;		 /* That of the program which mapped the runtime. */
	struct stepper stepper;		 /* Until it has a state, every step is STEP_UNREAD. */
	pthread_mutex_t lock;		 /* Held for a walk. */
	uint64_t walk_start, paid_until; /* The last: when its share of time covers its walks. */

	struct mapped_file *file;
	struct process_memory memory;
	uint64_t bias;
	uint32_t references;
	bool is_settled; /* It has a state, or never will. */
};

/* NULL for a program that has mapped no such runtime. */
struct stepped_program *stepped_program__of(const struct program *program);

void stepped_programs__meet_file(struct program *program, struct mapped_file *file);
void stepped_programs__inherit(struct program *child, const struct program *parent);
/* Before the entity's attachments are freed. */
void stepped_programs__release(struct entity *entity, struct runtime_controls *controls);

/*
 * Readies it for a batch of walks. If that has just opened the program's memory, it returns true:
 * bring the model up to the present, and then confirm.
 */
bool stepped_program__prepare(struct stepped_program *stepped, const struct program *program);
/* `is_same` tells whether the program is known to have lasted until after it was opened. */
void stepped_program__confirm(struct stepped_program *stepped, bool is_same);
/* Has BPF copy the counts that the runtime watches. */
void stepped_program__watch(const struct stepped_program *stepped, const struct program *program,
			    struct runtime_controls *controls);

/* Around a walk, on any thread. Its memory may be made to be slow to read, so its time is limited.
 */
void stepped_program__begin_walk(struct stepped_program *stepped);
void stepped_program__end_walk(struct stepped_program *stepped);
