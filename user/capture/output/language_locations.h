/* Gives the frames of languages their ids in the profile, and names them. */
#pragma once

#include "capture/files/file_cache.h"
#include "capture/output/output.h"
#include "capture/stepped_programs.h"
#include "runtime/line_ends.h"

struct location_list {
	uint32_t *items;
	size_t count, capacity;
};

/* Zero all but `file`, `files` and `controls`. */
struct language_locations {
	const struct output_file *file;
	struct file_cache *files;
	struct runtime_controls *controls;
	struct code_store code;
	struct line_cache line_cache;
	uint64_t generation_began;
	uint64_t new_code_at,
		missed_code_at; /* When a stepped frame was last named, and could not be. */

	/* These belong to the file. */
	struct table modules, locations; /* By their contents, which many processes share. */
	struct table positions;		 /* By key and position: a place in `lists`. */
	struct location_list lists;	 /* Each ends with a 0. */
};

void language_locations__free(struct language_locations *locations);
void language_locations__end_file(struct language_locations *locations);
/* All records up to `time` have been taken, so the code that only they needed may be dropped. */
void language_locations__retire(struct language_locations *locations, uint64_t time);

/* A frame with no name is one whose function is not known. */
uint32_t language_locations__intern(struct language_locations *locations,
				    const struct runtime *runtime,
				    const struct language_frame *frame);
/* Appends those of a frame that a runtime has stepped. False if it could not name them. */
bool language_locations__add_stepped(struct language_locations *locations,
				     const struct stepped_program *program,
				     const struct stepped_code *code, struct location_list *stack);
/* Appends those of a frame that BPF read, innermost first. `memory` needs only its binary and bias.
 */
void language_locations__add(struct language_locations *locations, const struct program *program,
			     const struct runtime_file *file, struct code_memory memory,
			     const struct runtime_frame *frame, struct location_list *stack);
