/* Turns one file's chunks of definitions into a profile's tables. */
#pragma once

#include "profile/profile.h"
#include "profile/schema.h"

/* From a file's ids to a profile's indexes. */
struct id_map {
	uint32_t *items;
	size_t count, capacity;
};

/* Texts in the order of their definition, of which names have so far used `used`. */
struct text_list {
	const char **items;
	size_t count, capacity, used;
};

struct decoder {
	struct profile *profile;
	struct string_pool *strings;
	struct profile_period period; /* In the file's own time; neither side is open. */

	struct table indexes; /* By section and ref. */
	struct id_map events, stacks;
	struct profile_progress progress;	    /* The latest. */
	struct profile_progress before, throughout; /* The last before and within the period. */

	struct field_history histories[SECTION_COUNT];
	VECTOR(uint64_t) last_addresses; /* By module. */
	VECTOR(uint16_t) depths;	 /* By node. */
	struct text_list symbols, source_files;
	uint32_t last_named, highest_stacked_location;
};

/* `profile` has only its blank entries. It and `strings` must outlive the decoder. */
void decoder__init(struct decoder *decoder, struct profile *profile, struct string_pool *strings,
		   struct profile_period period);
void decoder__free(struct decoder *decoder);

/* Gives a file that has declared no event the one that version 1 would have. */
void decoder__imply_event(struct decoder *decoder);
/* Returns 0 or an enum format_error, after which the tables are still consistent. */
int decoder__read(struct decoder *decoder, struct cursor *chunk);
