/* Puts the frames that runtimes' walkers read among a stack's native frames. */
#pragma once

#include "capture/kernel/bpf_side.h"
#include "capture/output/generated_code.h"
#include "capture/output/language_locations.h"
#include "capture/walkers.h"

/* Zero all but the first three. */
struct splicer {
	struct bpf_side *bpf_side;
	struct language_locations *languages;
	struct generated_names *generated;
	struct string_pool unknown_versions; /* Sentences about them, */
	VECTOR(uint64_t) unknown_counts;     /* and how many stacks each had in this file. */

	/* Scratch. */
	VECTOR(struct placed_frame) placed;
	VECTOR(size_t) places;
	struct location_list native;
};

void splicer__free(struct splicer *splicer);

/* `stack` ends with the locations of a walk that kept its frames. Returns how it ends now. */
enum stack_end splicer__splice(struct splicer *splicer, const struct stack_walk *walk,
			       struct program *program, enum stack_end end,
			       struct location_list *stack);
/* Notes the versions that could not be read. */
void splicer__end_file(struct splicer *splicer);
