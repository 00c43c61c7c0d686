#include "capture/memory/function_exits.h"

#include "binary/cfi.h"
#include "bpf/memory_records.h"

enum {
	MOST_INSTRUCTIONS = 1 << 18 /* In one file. */
};

struct search {
	struct code_map *map;
	uint64_t start;
	struct table seen, swept;
	VECTOR(uint64_t) waiting;
};

struct extent {
	uint64_t start, end;
};

bool returns_first_argument(const char *function)
{
	return strcmp(function, "memset") == 0 || strcmp(function, "memcpy") == 0 ||
	       strcmp(function, "memmove") == 0;
}

/* Of the function or part of one that holds the address; empty if nothing tells. */
static struct extent extent_at(struct search *search, uint64_t address)
{
	struct code_map *map = search->map;
	const uint64_t size = MAX(table__get(&map->entries, search->start, 0), 1) - 1;
	struct cfi_function function;

	map->cfi = map->cfi ?: cfi__new(map->code.binary);
	if (cfi__find(map->cfi, address, &function) == 0)
		return (struct extent){ function.start, function.end };
	if (address - search->start < size)
		return (struct extent){ search->start, search->start + size };
	return (struct extent){ 0 };
}

/* A switch may lead anywhere in its function. That is taken whole, if it is all instructions. */
static void sweep(struct search *search, uint64_t address)
{
	const struct extent extent = extent_at(search, address);
	const size_t before = search->waiting.count;
	struct instruction instruction;
	uint64_t at = extent.start;

	if ((*table__slot(&search->swept, extent.start, 0))++)
		return;
	for (; at < extent.end && search->map->decoded++ < MOST_INSTRUCTIONS &&
	       code__decode(&search->map->code, at, &instruction);
	     at += instruction.size)
		if (instruction.flow != FLOW_PADDING)
			vector_push(&search->waiting, at);
	if (at != extent.end)
		search->waiting.count = before;
}

static void go_to(struct search *search, uint64_t target)
{
	table__put(&search->map->targets, target, 0, true);
	if (target && !table__get(&search->map->entries, target, 0))
		vector_push(&search->waiting, target);
}

/* Follows a tail call by name, if that is of this file. Returns whether it is of a copier. */
static bool go_to_name(struct search *search, const struct plt_target *target)
{
	const struct code_map *map = search->map;

	if (!target->name)
		return table__get(&map->copiers, target->resolver, 0);
	go_to(search, table__get(&map->exports, hash_bytes(target->name, strlen(target->name)), 0));
	return returns_first_argument(target->name);
}

/* Returns whether it leads to a copier, which is not followed. */
static bool jump_to(struct search *search, uint64_t address)
{
	struct code_map *map = search->map;
	struct plt_target target;

	if (plt_contains(map->code.binary, address))
		return plt__find(&map->plt, map->code.binary, address, &map->names, &target) &&
		       go_to_name(search, &target);
	if (table__get(&map->copiers, address, 0))
		return true;
	go_to(search, address);
	return false;
}

/* The same for x86-64's jump through the GOT, which ends with its slot's distance. */
static bool jump_through_slot(struct search *search, uint64_t next)
{
	struct code_map *map = search->map;
	const uint8_t *bytes = code__at(&map->code, next);
	struct plt_target target;
	int32_t distance;

	if (!bytes || map->code.machine != &machine_x86_64)
		return false;
	memcpy(&distance, bytes - sizeof(distance), sizeof(distance));
	return plt__find_by_slot(&map->plt, map->code.binary, next + distance, &map->names,
				 &target) &&
	       go_to_name(search, &target);
}

/* Queues what may follow the instruction. Returns its role if it is an exit. */
static enum site_role step(struct search *search, uint64_t address,
			   const struct instruction *instruction)
{
	const uint64_t next = address + instruction->size;

	switch (instruction->flow) {
	case FLOW_RETURN:
		if (!instruction->is_tail_call)
			return ROLE_RETURN;
		return jump_through_slot(search, next) ? ROLE_RETURN_ARGUMENT : ROLE_NONE;
	case FLOW_JUMP:
		return jump_to(search, instruction->target) ? ROLE_RETURN_ARGUMENT : ROLE_NONE;
	case FLOW_BRANCH:
		jump_to(search, instruction->target);
		break;
	case FLOW_CALL:
		/* One that ends a function does not return, and anything may come after it. */
		if (extent_at(search, address).end == next)
			return ROLE_NONE;
		break;
	case FLOW_REGISTER_JUMP:
	case FLOW_UNKNOWN:
		sweep(search, address);
		return ROLE_NONE;
	default:
		break;
	}
	if (!table__get(&search->map->entries, next, 0))
		vector_push(&search->waiting, next);
	return ROLE_NONE;
}

void code_map__follow(struct code_map *map, uint64_t start, bool wants_exits)
{
	struct search search = { .map = map, .start = start };
	struct instruction instruction;

	vector_push(&search.waiting, start);
	while (search.waiting.count && map->decoded++ < MOST_INSTRUCTIONS) {
		const uint64_t address = search.waiting.items[--search.waiting.count];

		if ((*table__slot(&search.seen, address, 0))++ ||
		    !code__decode(&map->code, address, &instruction))
			continue;
		const enum site_role role = step(&search, address, &instruction);

		if (role && wants_exits)
			table__put(&map->exits, address, 0, role);
	}
	table__free(&search.seen);
	table__free(&search.swept);
	vector_free(&search.waiting);
}

void code_map__free(struct code_map *map)
{
	table__free(&map->entries);
	table__free(&map->copiers);
	table__free(&map->exports);
	table__free(&map->exits);
	table__free(&map->targets);
	cfi__free(map->cfi);
	plt__free(&map->plt);
	string_pool__free(&map->names);
}
