/*
 * The rules of the places that walks have passed lately, in bounded memory. A place is known by its
 * file's contents, so every process shares it, and it outlives the binary that it came from.
 */
#pragma once

#include "base/table.h"
#include "base/vector.h"
#include "unwind/code.h"

struct place {
	uint64_t file;		 /* From its identity. */
	uint64_t position;	 /* place__position */
	uint64_t address;	 /* As in an unwound_frame. */
	const struct rule *rule; /* NULL if the file cannot be read at present. */
};

/* A walk's time goes to waiting for memory, so this is denser than a table: the index is small, and
 * places lie in the order in which they were met, each beside its first caller. */
struct rule_cache {
	VECTOR(struct place) places;
	uint32_t *index; /* Numbers of places, from 1, by open addressing. */
	uint32_t index_mask;
	struct table rules; /* Each distinct one, by its hash. */
	struct instruction_cache *instructions;
};

void rule_cache__init(struct rule_cache *cache);
void rule_cache__free(struct rule_cache *cache);
/* Starts afresh if it holds too much. Rules stay valid from one call of this to the next. */
void rule_cache__trim(struct rule_cache *cache);

enum rule_choice {
	FIRST_RULE,  /* From rule__search. */
	SECOND_RULE, /* From rule__search_again. */
};

static inline uint64_t place__position(uint64_t offset, enum arrival arrival,
				       enum rule_choice choice)
{
	return offset << 3 | arrival << 1 | choice;
}

/* The slot of the index that has the place, or else the free one where it belongs. */
static inline uint32_t *rule_cache__slot(const struct rule_cache *cache, uint64_t file,
					 uint64_t position)
{
	for (uint32_t probe = (file + position) * UINT64_C(0x9e3779b97f4a7c15) >> 32;; probe++) {
		uint32_t *slot = &cache->index[probe & cache->index_mask];

		if (!*slot || (cache->places.items[*slot - 1].position == position &&
			       cache->places.items[*slot - 1].file == file))
			return slot;
	}
}

/* Works a place out, and keeps it if it has a rule. */
struct place rule_cache__add(struct rule_cache *cache, struct binary *binary, uint64_t file,
			     uint64_t offset, enum arrival arrival, enum rule_choice choice);

/* For a pc at an offset in the binary that `file` stands for. */
static inline struct place rule_cache__find(struct rule_cache *cache, struct binary *binary,
					    uint64_t file, uint64_t offset, enum arrival arrival,
					    enum rule_choice choice)
{
	const uint32_t number =
		*rule_cache__slot(cache, file, place__position(offset, arrival, choice));

	return number ? cache->places.items[number - 1]
		      : rule_cache__add(cache, binary, file, offset, arrival, choice);
}
