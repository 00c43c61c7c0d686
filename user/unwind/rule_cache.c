#include "unwind/rule_cache.h"

#include <string.h>

#include "base/memory.h"
#include "unwind/rule_search.h"

enum {
	SLOTS_PER_PLACE = 4,
	FIRST_SLOTS = 1024,
	MAX_PLACES = 100000,
	MAX_RULES = 8192, /* A compiler's whole run needs about two thousand. */
};

static void rebuild_index(struct rule_cache *cache, uint32_t slots)
{
	free(cache->index);
	cache->index = memory_new(slots, sizeof(*cache->index));
	cache->index_mask = slots - 1;
	vector_for_each(place, &cache->places)
		*rule_cache__slot(cache, place->file, place->position) =
			place - cache->places.items + 1;
}

void rule_cache__init(struct rule_cache *cache)
{
	*cache = (struct rule_cache){ .instructions = NEW(struct instruction_cache) };
	rebuild_index(cache, FIRST_SLOTS);
}

void rule_cache__free(struct rule_cache *cache)
{
	table_for_each(entry, &cache->rules)
		free(table_entry__pointer(entry));
	table__free(&cache->rules);
	vector_free(&cache->places);
	free(cache->index);
	free(cache->instructions);
}

void rule_cache__trim(struct rule_cache *cache)
{
	if (cache->rules.count < MAX_RULES && cache->places.count < MAX_PLACES)
		return;
	rule_cache__free(cache);
	rule_cache__init(cache);
}

static void note_if_plain(struct rule *rule, const struct machine *machine)
{
	if (rule->kind != RULE_LOCATIONS || rule->interrupts_caller ||
	    rule->count > rule->saved_count)
		return;
	rule->is_plain = rule->cfa.kind == LOCATION_VALUE &&
			 (rule->cfa.base == machine->sp || rule->cfa.base == machine->fp) &&
			 rule->return_address.kind == LOCATION_MEMORY &&
			 rule->return_address.base == REGISTER_CFA &&
			 !(rule->lost & (REGISTER_BIT(machine->sp) | REGISTER_BIT(machine->fp)));
	for (const struct location *saved = rule->registers;
	     saved < rule->registers + rule->saved_count; saved++) {
		rule->is_plain &= saved->target != machine->sp && saved->offset;
		if (saved->target == machine->fp)
			rule->fp_offset = saved->offset;
	}
}

static const struct rule *intern(struct rule_cache *cache, const struct rule *rule)
{
	const uint64_t hash = hash_bytes(rule, sizeof(*rule));
	struct rule *kept;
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
			     uint64_t offset, enum arrival arrival, enum rule_choice choice)
{
	const uint64_t instruction = arrival__instruction(arrival, offset);
	struct place place = { file, place__position(offset, arrival, choice),
			       .address = instruction };
	const unsigned stalls = binary__stalls(binary);
	struct rule rule = { 0 };

	if (!binary__address_of(binary, instruction, &place.address))
		rule.kind = RULE_FRAME_POINTER; /* Data that the process made executable. */
	else if (!(choice == FIRST_RULE ? rule__search : rule__search_again)(
			 &rule, binary, cache->instructions, place.address + (offset - instruction),
			 arrival) ||
		 binary__stalls(binary) !=
			 stalls) /* A table that did not answer may know better. */
		return place;
	if (rule.is_pc_exact && arrival != ARRIVAL_INTERRUPTED)
		place.address++;
	note_if_plain(&rule, machine__of(binary__architecture(binary)));
	place.rule = intern(cache, &rule);
	vector_push(&cache->places, place);
	*rule_cache__slot(cache, file, place.position) = cache->places.count;
	if (cache->places.count * SLOTS_PER_PLACE > cache->index_mask)
		rebuild_index(cache, 2 * (cache->index_mask + 1));
	return place;
}
