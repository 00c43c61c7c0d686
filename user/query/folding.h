/*
 * Which frames views leave out, so that their time becomes their callers' own. The file keeps them
 * all, and filters see them.
 */
#pragma once

#include "base/table.h"
#include "profile/profile.h"
#include "query/filter.h"

/* Zeroed, it folds only the machinery of language runtimes. */
struct folding {
	bool keeps_machinery;
	bool kernel, libraries;
	filter_patterns modules; /* As for filter_takes_path(). */
};

static inline void folding__free(struct folding *folding)
{
	vector_free(&folding->modules);
}

/* What a frame is, as far as folding cares. */
enum frame_trait {
	TRAIT_CODE = 1, /* All but markers. */
	TRAIT_LANGUAGE = 2,
	TRAIT_MACHINERY = 4,
	TRAIT_KERNEL = 8,
	TRAIT_LIBRARY = 16, /* In user space, but not the program's own. */
	TRAIT_LISTED = 32,  /* In one of the folding's `modules`. */
};

/* Set the first two, which must outlive it, in a zeroed one to begin. */
struct trait_finder {
	const struct profile *profile;
	const struct folding *folding;

	/* Private. */
	struct table executables, by_module_and_file;
	size_t programs_seen;
};

void trait_finder__free(struct trait_finder *finder);
/* Of a frame in that module, from that source file, which is the profile's own string or "". */
unsigned trait_finder__find(struct trait_finder *finder, uint32_t module, const char *file);

/* Sets of traits, with a bit for each value that they may have. */
typedef uint64_t trait_sets;

/*
 * The traits whose frames are left out of a stack that has the `present` ones. Machinery goes only
 * where there is a language frame to stand for it, and nothing goes that would leave no code.
 */
unsigned folding__hidden_traits(const struct folding *folding, trait_sets present);
