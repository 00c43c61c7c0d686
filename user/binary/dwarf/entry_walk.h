/* A unit's entries in order. Each has a label for the caller's use, which its children inherit. */
#pragma once

#include "binary/dwarf/forms.h"

enum {
	DEEPEST_ENTRY = 1024
};

struct entry_walk {
	const struct unit *unit;
	struct stream stream;
	size_t depth; /* Of the last entry. */
	bool descends;
	uint32_t labels[DEEPEST_ENTRY + 1]; /* From 1, of the last entry at each depth. */
};

static inline void entry_walk__begin(struct entry_walk *walk, const struct unit *unit)
{
	*walk = (struct entry_walk){
		.unit = unit,
		.stream = stream__over(unit->file->sections[DEBUG_INFO], unit->first_entry,
				       unit->end),
		.descends = true,
	};
}

/* False at the end, where the unit is malformed, and past the deadline. Nothing else may read the
 * unit's section between calls. */
static inline bool entry_walk__next(struct entry_walk *walk, struct entry *entry)
{
	struct stream *stream = &walk->stream;

	walk->depth += walk->descends;
	while (walk->depth <= DEEPEST_ENTRY && !deadline__passed(walk->unit->file->deadline) &&
	       stream__has_more(stream) &&
	       unit__read_entry(walk->unit, &stream->in, stream->base, entry)) {
		if (entry->tag) {
			walk->descends = entry->has_children;
			walk->labels[walk->depth] = walk->labels[walk->depth - 1];
			return true;
		}
		if (--walk->depth <= 1)
			break;
	}
	return false;
}

/* The last entry's, which is its parent's until it is set. The unit's own begins as 0. */
static inline uint32_t *entry_walk__label(struct entry_walk *walk)
{
	return &walk->labels[walk->depth];
}
