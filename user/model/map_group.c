#include "model/map_group.h"

#include "base/clock.h"
#include "base/search.h"
#include "base/vector.h"
#include "model/moved_text.h"

enum {
	/* Twice what Linux allows a process by default, so most of them have been unmapped. */
	MOST_MAPPINGS = 1 << 17
};

/* Sorted and disjoint; shared between a parent and its children until one of them changes. */
struct mapping_set {
	VECTOR(struct mapping) mappings;
	uint32_t references;
};

struct replaced_mapping {
	struct mapping mapping;
	uint64_t until;
};

struct map_group {
	struct mapping_set *current;
	VECTOR(struct replaced_mapping) replaced; /* By `until`. */
	uint64_t blind_from, blind_until;	  /* The latest loss; both 0 without one. */
	bool awaits_repair;
	uint32_t references;
};

void mapping__put(const struct mapping *mapping)
{
	mapped_file__put(mapping->file);
	mapped_file__put(mapping->original.file);
}

static struct mapping_set *mapping_set__new(void)
{
	struct mapping_set *set = NEW(struct mapping_set);

	set->references = 1;
	return set;
}

static void mapping_set__put(struct mapping_set *set)
{
	if (--set->references)
		return;
	vector_for_each(mapping, &set->mappings)
		mapping__put(mapping);
	vector_free(&set->mappings);
	free(set);
}

/* The index of the first mapping that ends above `address`. */
static size_t mapping_set__search(const struct mapping_set *set, uint64_t address)
{
	return FIRST_INDEX_WHERE(i, set->mappings.count, set->mappings.items[i].end > address);
}

/* The first mapping that overlaps the range, or NULL. */
static const struct mapping *mapping_set__first_in(const struct mapping_set *set, uint64_t start,
						   uint64_t end)
{
	const size_t index = mapping_set__search(set, start);

	if (start >= end || index == set->mappings.count || set->mappings.items[index].start >= end)
		return NULL;
	return &set->mappings.items[index];
}

/* Puts `added` in the place of `removed` mappings, moving references in and dropping none. */
static void mapping_set__splice(struct mapping_set *set, size_t index, size_t removed,
				const struct mapping *added, size_t count)
{
	const size_t after = set->mappings.count - index - removed;
	struct mapping *place = vector_reserve(&set->mappings, index + count + after) + index;

	memmove(place + count, place + removed, after * sizeof(*place));
	memcpy(place, added, count * sizeof(*place));
	set->mappings.count = index + count + after;
}

/* The part of a mapping within a range, with a reference of its own. */
static struct mapping part_of(const struct mapping *mapping, uint64_t start, uint64_t end)
{
	struct mapping part = *mapping;

	part.start = MAX(start, mapping->start);
	part.end = MIN(end, mapping->end);
	part.offset += part.start - mapping->start;
	mapped_file__get(part.file);
	if (part.original.file)
		mapped_file__get(part.original.file);
	return part;
}

struct map_group *map_group__new(void)
{
	struct map_group *group = NEW(struct map_group);

	*group = (struct map_group){ .current = mapping_set__new(), .references = 1 };
	return group;
}

struct map_group *map_group__clone(const struct map_group *group)
{
	struct map_group *clone = NEW(struct map_group);

	*clone = (struct map_group){ .current = group->current,
				     .blind_from = group->blind_from,
				     .blind_until = group->blind_until,
				     .awaits_repair = group->awaits_repair,
				     .references = 1 };
	clone->current->references++;
	return clone;
}

struct map_group *map_group__get(struct map_group *group)
{
	group->references++;
	return group;
}

void map_group__put(struct map_group *group)
{
	if (!group || --group->references)
		return;
	map_group__prune(group, END_OF_TIME);
	mapping_set__put(group->current);
	free(group);
}

bool map_group__is_shared(const struct map_group *group)
{
	return group->references > 1;
}

static bool shows(const struct mapping *mapping, uint64_t address, uint64_t time)
{
	return mapping->start <= address && address < mapping->end && mapping->since <= time;
}

const struct mapping *map_group__find(const struct map_group *group, uint64_t address,
				      uint64_t time)
{
	const struct mapping *current = mapping_set__first_in(group->current, address, UINT64_MAX);

	if (current && shows(current, address, time))
		return current;
	for (size_t i = group->replaced.count; i-- && group->replaced.items[i].until > time;)
		if (shows(&group->replaced.items[i].mapping, address, time))
			return &group->replaced.items[i].mapping;
	return NULL;
}

static struct mapping_set *own_mappings(struct map_group *group)
{
	struct mapping_set *shared = group->current;

	if (shared->references == 1)
		return shared;
	group->current = mapping_set__new();
	vector_for_each(mapping, &shared->mappings)
		vector_push(&group->current->mappings, part_of(mapping, 0, UINT64_MAX));
	mapping_set__put(shared);
	return group->current;
}

/* Ends whatever is in the range at `time`. */
static void clear_range(struct map_group *group, uint64_t start, uint64_t end, uint64_t time)
{
	if (!mapping_set__first_in(group->current, start, end))
		return;
	struct mapping_set *set = own_mappings(group);
	const size_t first = mapping_set__search(set, start);
	struct mapping edges[2];
	size_t index = first, edge_count = 0;

	for (; index < set->mappings.count && set->mappings.items[index].start < end; index++) {
		const struct mapping *old = &set->mappings.items[index];

		if (old->start < start)
			edges[edge_count++] = part_of(old, 0, start);
		if (old->end > end)
			edges[edge_count++] = part_of(old, end, UINT64_MAX);
		vector_push(&group->replaced,
			    (struct replaced_mapping){ part_of(old, start, end), time });
		mapping__put(old);
	}
	mapping_set__splice(set, first, index - first, edges, edge_count);
}

/* The range must be free. Takes the mapping's reference. */
static void insert(struct map_group *group, struct mapping mapping)
{
	struct mapping_set *set = own_mappings(group);

	mapping_set__splice(set, mapping_set__search(set, mapping.start), 0, &mapping, 1);
}

/* Runtimes that flip the protection of their code report the same mapping again and again. */
static bool already_has(const struct map_group *group, const struct mapping *mapping)
{
	const struct mapping *old =
		mapping_set__first_in(group->current, mapping->start, mapping->end);

	return old && old->file == mapping->file && !old->original.is_copied &&
	       old->start <= mapping->start && old->end >= mapping->end &&
	       old->start - old->offset == mapping->start - mapping->offset;
}

/* With a reference of its own. */
static struct original_text original_at(const struct map_group *group, uint64_t start, uint64_t end)
{
	for (const struct mapping *old; (old = mapping_set__first_in(group->current, start, end));
	     start = old->end) {
		if (old->file->kind == MAPPED_FILE && old->file->binary)
			return (struct original_text){ .file = mapped_file__get(old->file),
						       .base = old->start - old->offset };
		if (old->original.file)
			return (struct original_text){ .file = mapped_file__get(old->original.file),
						       .base = old->original.base };
	}
	return (struct original_text){ 0 };
}

void map_group__add(struct map_group *group, const struct mapping *mapping)
{
	if (mapping->start >= mapping->end || mapping->since < group->blind_until ||
	    already_has(group, mapping))
		return;
	struct mapping added = part_of(mapping, 0, UINT64_MAX);

	if (!added.file->binary && !added.original.file)
		added.original = original_at(group, added.start, added.end);
	if (group->current->mappings.count >= MOST_MAPPINGS)
		map_group__lose(group, added.since, added.since);
	clear_range(group, added.start, added.end, added.since);
	insert(group, added);
}

void map_group__compare_text(struct map_group *group, uint64_t pc, uint64_t time,
			     const uint8_t *code, size_t size)
{
	/* A forked child shares the evidence with its parent, as it shares the bytes. */
	struct mapping *mapping = (struct mapping *)map_group__find(group, pc, time);
	struct mapping text;

	if (mapping && mapping->original.file && moved_text__as_file(mapping, pc, &text))
		mapping->original.is_copied = moved_text__matches(mapping, pc, code, size);
}

void map_group__move(struct map_group *group, uint64_t from, uint64_t to, uint64_t size,
		     uint64_t time)
{
	/* One area is moved, so what is at its start goes on to its end, however far it grew. */
	const struct mapping *source = mapping_set__first_in(group->current, from, from + 1);

	if (!source) {
		/* A repair would otherwise take the moved code to have been there all along. */
		map_group__lose(group, time, time);
		return;
	}
	map_group__add(group, &(struct mapping){ .start = to,
						 .end = to + size,
						 .offset = source->offset + (from - source->start),
						 .since = time,
						 .file = source->file });
}

void map_group__lose(struct map_group *group, uint64_t from, uint64_t until)
{
	clear_range(group, 0, UINT64_MAX, from);
	if (!group->awaits_repair)
		group->blind_from = from;
	group->blind_until = MAX(group->blind_until, until);
	group->awaits_repair = true;
}

uint64_t map_group__followed_since(const struct map_group *group)
{
	return group->blind_until;
}

bool map_group__is_blind(const struct map_group *group, uint64_t time)
{
	return time >= group->blind_from && (group->awaits_repair || time < group->blind_until);
}

bool map_group__wants_repair(const struct map_group *group, uint64_t time)
{
	return group->awaits_repair && time >= group->blind_until;
}

static void fill_holes(struct map_group *group, struct mapping found)
{
	for (uint64_t start = found.start; start < found.end;) {
		const struct mapping *next =
			mapping_set__first_in(group->current, start, found.end);
		const uint64_t hole_end = next ? next->start : found.end;
		const uint64_t resume = next ? next->end : found.end;

		if (start < hole_end)
			insert(group, part_of(&found, start, hole_end));
		start = resume;
	}
}

void map_group__repair(struct map_group *group, const struct mapping *mappings, size_t count,
		       uint64_t read_at)
{
	if (!map_group__wants_repair(group, read_at))
		return;
	for (size_t i = 0; i < count; i++) {
		struct mapping found = mappings[i];

		found.since = group->blind_until;
		fill_holes(group, found);
	}
	group->awaits_repair = false;
}

bool map_group__prune(struct map_group *group, uint64_t time)
{
	size_t kept = 0;

	vector_for_each(old, &group->replaced) {
		if (old->until > time)
			group->replaced.items[kept++] = *old;
		else
			mapping__put(&old->mapping);
	}
	group->replaced.count = kept;
	if (!kept)
		vector_free(&group->replaced);
	return kept;
}

void map_group__visit(const struct map_group *group,
		      void (*visit)(const struct mapping *mapping, void *closure), void *closure)
{
	vector_for_each(mapping, &group->current->mappings)
		visit(mapping, closure);
}
