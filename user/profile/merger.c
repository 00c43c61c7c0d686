#include "profile/merger.h"

#include "base/clock.h"
#include "profile/content_index.h"
#include "profile/series.h"
#include "profile/stack_tree.h"
#include "profile/tables.h"

#define SHORTEST_GAP (100 * MILLISECOND) /* More than files' times can disagree by. */

/* One file on its way in. */
struct part {
	const struct profile *profile;
	int64_t shift;
	uint32_t *indexes[SECTION_COUNT]; /* From its own to the merged profile's. */
};

void merger__free(struct merger *merger)
{
	table__free(&merger->recordings);
	table__free(&merger->indexes);
	for (enum section section = 0; section < SECTION_COUNT; section++)
		table__free(&merger->contents[section]);
	table__free(&merger->branches);
}

static void part__free(struct part *part)
{
	for (enum section section = 0; section < SECTION_COUNT; section++)
		free(part->indexes[section]);
}

/* The part's entry as the merged profile would have it. */
static union record translated(const struct part *part, enum section section, size_t index)
{
	const struct schema *schema = &schemas[section];
	union record record;

	memcpy(&record, tables__entry(part->profile, section, index), schema->record_size);
	for (size_t i = 0; i < schema->field_count; i++) {
		const struct field *field = &schema->fields[i];
		const uint64_t value = field__get(field, &record);

		if (field->type == FIELD_TIME && value)
			field__set(field, &record, shifted_time(value, part->shift) ?: 1);
		else if (field->type == FIELD_REF)
			field__set(field, &record, part->indexes[field->target][value]);
	}
	return record;
}

static void match_refs(struct merger *merger, struct part *part, const struct table *refs)
{
	uint64_t *ordinal = table__slot(&merger->recordings, part->profile->recording.id, 0);
	profile_ref *by_index[SECTION_COUNT] = { 0 };

	*ordinal = *ordinal ?: merger->recordings.count;
	for (enum section section = SECTION_PROCESSES; section <= SECTION_CGROUPS; section++)
		by_index[section] =
			memory_new(tables__view(part->profile, section).count, sizeof(profile_ref));
	table_for_each(entry, refs)
		by_index[entry->key1][entry->value] = entry->key2;
	/* In the file's order rather than the table's, so that the result is always the same. */
	for (enum section section = SECTION_PROCESSES; section <= SECTION_CGROUPS; section++) {
		for (size_t i = 1; i < tables__view(part->profile, section).count; i++) {
			uint64_t *index =
				table__slot(&merger->indexes, *ordinal * SECTION_COUNT + section,
					    by_index[section][i]);

			*index = *index ?: tables__add(merger->profile, section);
			part->indexes[section][i] = *index;
		}
		free(by_index[section]);
	}
}

/* A later file adds to what is known. It does not take any of it back, or move a time. */
static void update_entry(struct profile *profile, enum section section, uint32_t index,
			 union record *news)
{
	const struct schema *schema = &schemas[section];
	const void *blank = tables__entry(profile, section, 0);
	void *entry = tables__entry(profile, section, index);

	if (section == SECTION_THREADS)
		news->thread.cpu_ns += profile->threads.items[index].cpu_ns;
	for (size_t i = 0; i < schema->field_count; i++) {
		const struct field *field = &schema->fields[i];
		const uint64_t value = field__get(field, news);

		if (value == field__get(field, blank) ||
		    (field->type == FIELD_TIME && field__get(field, entry)))
			continue;
		field__set(field, entry, value);
		if (field->type == FIELD_ARGUMENTS)
			profile->programs.items[index].arguments_size =
				news->program.arguments_size;
	}
}

/* For entries without refs. Texts are interned, so their pointers stand for them. */
static uint32_t intern_entry(struct merger *merger, enum section section,
			     const union record *record)
{
	const struct schema *schema = &schemas[section];
	uint64_t values[MAX_FIELDS];

	for (size_t i = 0; i < schema->field_count; i++)
		values[i] = field__get(&schema->fields[i], record);
	uint64_t *index = content_index__slot(&merger->contents[section], values,
					      schema->field_count * sizeof(*values));

	if (!*index) {
		*index = tables__add(merger->profile, section);
		memcpy(tables__entry(merger->profile, section, *index), record,
		       schema->record_size);
	}
	return *index;
}

static void merge_entries(struct merger *merger, struct part *part, const struct table *refs)
{
	for (enum section section = SECTION_PROCESSES; section <= SECTION_MODULES; section++)
		part->indexes[section] =
			memory_new(tables__view(part->profile, section).count, sizeof(uint32_t));
	match_refs(merger, part, refs);
	for (enum section section = SECTION_PROCESSES; section <= SECTION_MODULES; section++) {
		for (size_t i = 1; i < tables__view(part->profile, section).count; i++) {
			union record record = translated(part, section, i);
			uint32_t *index = &part->indexes[section][i];

			if (schemas[section].has_ref)
				update_entry(merger->profile, section, *index, &record);
			else
				*index = intern_entry(merger, section, &record);
		}
	}
}

/* Names are part of a location's identity: in the kernel and in JIT code, an address is not. */
static uint32_t intern_location(struct merger *merger, struct profile_location location,
				const struct profile_frame *frames, struct buffer *key)
{
	struct profile *profile = merger->profile;
	const uint64_t place[] = { location.module, location.address, location.function_start };

	key->size = 0;
	buffer__add(key, place, sizeof(place));
	for (uint32_t i = 0; i < location.frame_count; i++) {
		const uint64_t name[] = { (uintptr_t)frames[i].symbol, (uintptr_t)frames[i].file,
					  frames[i].line };

		buffer__add(key, name, sizeof(name));
	}
	uint64_t *index =
		content_index__slot(&merger->contents[SECTION_LOCATIONS], key->bytes, key->size);

	if (!*index) {
		*index = profile->locations.count;
		location.first_frame = location.frame_count ? profile->frames.count : 0;
		vector_push(&profile->locations, location);
		for (uint32_t i = 0; i < location.frame_count; i++)
			vector_push(&profile->frames, frames[i]);
	}
	return *index;
}

static void merge_stacks(struct merger *merger, struct part *part)
{
	const struct profile *from = part->profile;
	struct profile_stacks *stacks = &merger->profile->stacks;
	AUTO(buffer__free) struct buffer key = { 0 };
	AUTO_FREE uint32_t *locations = memory_new(from->locations.count, sizeof(uint32_t));
	uint32_t *nodes = memory_new(from->stacks.count, sizeof(uint32_t));

	for (size_t i = 1; i < from->locations.count; i++) {
		struct profile_location location = from->locations.items[i];

		location.module = part->indexes[SECTION_MODULES][location.module];
		locations[i] = intern_location(merger, location,
					       &from->frames.items[location.first_frame], &key);
	}
	for (size_t i = 1; i < from->stacks.count; i++) {
		const struct profile_stack *node = &from->stacks.items[i];

		nodes[i] = node->parent ? stack_tree__child(stacks, &merger->branches,
							    nodes[node->parent],
							    locations[node->location])
					: stack_tree__root(stacks, &merger->branches, node->end);
	}
	part->indexes[SECTION_STACKS] = nodes;
}

static void add_counters(struct profile_counters *sum, const struct profile_counters *counters)
{
	sum->seen_samples += counters->seen_samples;
	sum->runnable_ns += counters->runnable_ns;
	sum->allocator_traps += counters->allocator_traps;
	sum->allocator_trap_ns += counters->allocator_trap_ns;
	sum->own_cpu_ns += counters->own_cpu_ns;
	sum->own_peak_bytes = MAX(sum->own_peak_bytes, counters->own_peak_bytes);
	for (enum loss_cause cause = 0; cause < LOSS_CAUSE_COUNT; cause++)
		sum->lost[cause] += counters->lost[cause];
}

static void merge_summary(struct profile *profile, const struct part *part)
{
	const struct profile *from = part->profile;
	const uint64_t unix_offset = profile->start_unix_ns - profile->start;
	const bool off_cpu = profile->recording.off_cpu;
	const uint64_t start = shifted_time(from->start, part->shift);

	if (profile->file_count && start > profile->end + SHORTEST_GAP)
		profile->unrecorded_ns += start - profile->end;
	profile->recording = from->recording;
	profile->recording.off_cpu |= off_cpu;
	add_counters(&profile->counters, &from->counters);
	profile->start = MIN(profile->start, start);
	profile->end = MAX(profile->end, shifted_time(from->end, part->shift));
	profile->start_unix_ns = profile->start + unix_offset;
	profile->sample_count += from->sample_count;
	profile->wait_count += from->wait_count;
	profile->format_version = MAX(profile->format_version, from->format_version);
	profile->file_count++;
	profile->file_bytes += from->file_bytes;
	/* It is only growing as long as no file was abandoned. */
	profile->growing = (profile->finished || profile->growing) &&
			   (from->finished ? profile->growing : from->growing);
	profile->finished &= from->finished;
	vector_for_each(note, &from->notes)
		tables__add_note(profile, *note);
}

/* Files of one boot whose clock was not set keep their times to the nanosecond. */
static int64_t shift_for(const struct profile *profile, const struct profile *from)
{
	const uint64_t offset = profile->start_unix_ns - profile->start;
	const uint64_t own_offset = from->start_unix_ns - from->start;

	return clock_was_set(offset, own_offset) ? (int64_t)(own_offset - offset) : 0;
}

void merger__add(struct merger *merger, struct loader *loader)
{
	struct profile *profile = merger->profile;
	const struct profile *from = loader->decoder.profile;
	struct source source = loader__take_source(loader);
	AUTO_FREE uint32_t *events = memory_new(from->events.count, sizeof(*events));

	if (!profile->file_count) {
		profile->start = from->start;
		profile->start_unix_ns = from->start_unix_ns;
		profile->finished = true;
	}
	AUTO(part__free) struct part part = { .profile = from, .shift = shift_for(profile, from) };

	merge_entries(merger, &part, &loader->decoder.indexes);
	merge_stacks(merger, &part);
	merge_summary(profile, &part);
	source.shift = part.shift;
	for (size_t i = FIRST_EVENT; i < from->events.count; i++)
		events[i] = tables__intern_event(profile, &profile->storage->strings,
						 from->events.items[i]);
	vector_for_each(event, &source.events)
		*event = events[*event];
	vector_for_each(context, &source.contexts)
		*context = part.indexes[SECTION_CONTEXTS][*context];
	vector_for_each(stack, &source.stacks)
		*stack = part.indexes[SECTION_STACKS][*stack];
	merger->id_count += source.contexts.count + source.stacks.count;
	vector_push(&profile->storage->sources, source);
}

/* In one file, each of these takes a byte or more once expanded. */
bool merger__is_too_large(const struct merger *merger)
{
	const struct profile *profile = merger->profile;
	const uint64_t count = tables__entry_count(profile) + merger->id_count +
			       profile->sample_count + profile->wait_count;

	return count > expansion_limit(profile->file_bytes) || tables__are_too_large(profile);
}
