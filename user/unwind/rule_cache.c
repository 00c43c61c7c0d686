#include "unwind/rule_cache.h"

#include <string.h>

#include "base/memory.h"
#include "unwind/rule_search.h"

enum {
	SETS = 1 << RULE_CACHE_BITS,
	MAX_RULES = 8192, /* A compiler's whole run needs about two thousand. */
};

void rule_cache__init(struct rule_cache *cache)
{
	const size_t size = sizeof(*cache->sets);
	uint8_t *storage = memory_new(SETS + 1, size);

	/* A set is one line of the CPU's cache. Unlike aligned_alloc's, these pages start
	 * untouched. */
	*cache = (struct rule_cache){ .sets = (void *)(storage + -(uintptr_t)storage % size),
				      .storage = storage };
}

void rule_cache__free(struct rule_cache *cache)
{
	table_for_each(entry, &cache->rules)
		free(table_entry__pointer(entry));
	table__free(&cache->rules);
	free(cache->storage);
}

static const struct rule *intern(struct rule_cache *cache, const struct rule *rule)
{
	const uint64_t hash = hash_bytes(rule, sizeof(*rule));
	struct rule *kept;

	if (cache->rules.count == MAX_RULES) {
		rule_cache__free(cache);
		rule_cache__init(cache);
	}
	uint64_t collisions = 0;

	while ((kept = table__get_pointer(&cache->rules, hash, collisions))) {
		if (memcmp(kept, rule, sizeof(*rule)) == 0)
			return kept;
		collisions++;
	}
	kept = NEW(struct rule);
	*kept = *rule;
	table__put_pointer(&cache->rules, hash, collisions, kept);
	return kept;
}

struct place rule_cache__add(struct rule_cache *cache, struct binary *binary, uint64_t file,
			     uint64_t offset, enum arrival arrival)
{
	const uint64_t instruction = arrival__instruction(arrival, offset);
	struct place place = { file, place__position(offset, arrival), .address = instruction };
	struct rule rule = { 0 };

	if (!binary__address_of(binary, instruction, &place.address))
		rule.kind = RULE_FRAME_POINTER; /* Data that the process made executable. */
	else if (!rule__search(&rule, binary, place.address + (offset - instruction), arrival))
		return place;
	if (rule.is_return_planted && arrival == ARRIVAL_AFTER_CALL)
		place.address++;
	place.rule = intern(cache, &rule);

	/* Calls recur far more than the instructions that samples hit, so those never evict one. */
	struct place *set = rule_cache__set_of(cache, file, place.position);

	if (arrival == ARRIVAL_AFTER_CALL) {
		set[1] = set[0];
		set[0] = place;
	} else if (!set[1].rule || set[1].position % 4 != ARRIVAL_AFTER_CALL) {
		set[1] = place;
	}
	return place;
}
