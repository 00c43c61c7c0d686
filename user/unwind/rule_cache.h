/*
 * The rules of the places that walks have passed lately, in bounded memory. A place is known by its
 * file's contents, so every process shares it, and it outlives the binary that it came from.
 */
#pragma once

#include "base/table.h"
#include "unwind/machine.h"

enum {
	RULE_CACHE_BITS = 14,
	RULE_CACHE_WAYS = 2,
};

struct place {
	uint64_t file;		 /* From its identity. */
	uint64_t position;	 /* place__position */
	uint64_t address;	 /* As in an unwound_frame. */
	const struct rule *rule; /* NULL in a free slot. */
};

struct rule_cache {
	struct place (*sets)[RULE_CACHE_WAYS];
	void *storage;
	struct table rules; /* Each distinct one, by its hash. */
};

void rule_cache__init(struct rule_cache *cache);
void rule_cache__free(struct rule_cache *cache);

static inline uint64_t place__position(uint64_t offset, enum arrival arrival)
{
	return offset << 2 | arrival;
}

static inline struct place *rule_cache__set_of(const struct rule_cache *cache, uint64_t file,
					       uint64_t position)
{
	return cache
		->sets[(file + position) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RULE_CACHE_BITS)];
}

/* For a pc at a file offset. Valid until something is added; NULL if it is not there. */
static inline const struct place *rule_cache__find(const struct rule_cache *cache, uint64_t file,
						   uint64_t offset, enum arrival arrival)
{
	const uint64_t position = place__position(offset, arrival);
	const struct place *set = rule_cache__set_of(cache, file, position);

	for (const struct place *place = set; place < set + RULE_CACHE_WAYS; place++)
		if (place->position == position && place->file == file && place->rule)
			return place;
	return NULL;
}

/* Works the place out. If the binary cannot be read at present, it has no rule and is not kept. */
struct place rule_cache__add(struct rule_cache *cache, struct binary *binary, uint64_t file,
			     uint64_t offset, enum arrival arrival);
