#include "profile/definitions.h"

#include <pthread.h>

#include "profile/content_index.h"

struct kept_location {
	uint32_t module, frame_count;
	uint64_t address, function_start;
	struct profile_frame *frames;
};

struct definitions {
	pthread_mutex_t lock;
	struct string_pool strings;
	struct table records; /* By section, and ref or id. */
	uint32_t counts[SECTION_COUNT];
	VECTOR(struct kept_location) locations;
	struct profile_stack *nodes;
	uint32_t *leaves;
};

struct carried_location {
	uint32_t from, to;
};

struct carrier {
	struct definitions *from;
	struct profile_writer *to;
	struct table ids; /* The new ones, by section and the old ref or id. */
	/* The same by contents, or each file would add its own copies of them to the next. */
	struct table contents[SECTION_COUNT];
	VECTOR(struct carried_location) locations;
};

struct definitions *definitions__new(void)
{
	struct definitions *definitions = NEW(struct definitions);

	pthread_mutex_init(&definitions->lock, NULL);
	vector_resize(&definitions->locations, 1);
	return definitions;
}

void definitions__free(struct definitions *definitions)
{
	if (!definitions)
		return;
	table_for_each(entry, &definitions->records)
		free(table_entry__pointer(entry));
	table__free(&definitions->records);
	vector_for_each(location, &definitions->locations)
		free(location->frames);
	vector_free(&definitions->locations);
	string_pool__free(&definitions->strings);
	free(definitions->nodes);
	free(definitions->leaves);
	pthread_mutex_destroy(&definitions->lock);
	free(definitions);
}

void definitions__keep_record(struct definitions *definitions, enum section section,
			      profile_ref ref, const void *record)
{
	const struct schema *schema = &schemas[section];
	struct string_pool *strings = &definitions->strings;
	union record *copy = NEW(union record);

	memcpy(copy, record, schema->record_size);
	pthread_mutex_lock(&definitions->lock);
	for (const struct field *field = schema->fields;
	     field < schema->fields + schema->field_count; field++) {
		const char **text = (const char **)((char *)copy + field->offset);

		if (field->type == FIELD_TEXT)
			*text = string_pool__keep(strings, *text);
		else if (field->type == FIELD_ARGUMENTS)
			*text = string_pool__keep_bytes(strings, *text ?: "",
							copy->program.arguments_size);
	}
	ref = schema->has_ref ? ref : ++definitions->counts[section];
	free(table__get_pointer(&definitions->records, section, ref));
	table__put_pointer(&definitions->records, section, ref, copy);
	pthread_mutex_unlock(&definitions->lock);
}

void definitions__keep_location(struct definitions *definitions, uint32_t module, uint64_t address)
{
	pthread_mutex_lock(&definitions->lock);
	vector_push(&definitions->locations,
		    (struct kept_location){ .module = module, .address = address });
	pthread_mutex_unlock(&definitions->lock);
}

void definitions__keep_names(struct definitions *definitions, uint32_t location,
			     uint64_t function_start, const struct profile_frame *frames,
			     size_t count)
{
	pthread_mutex_lock(&definitions->lock);
	struct kept_location *kept = &definitions->locations.items[location];

	free(kept->frames);
	kept->frames = memory_new(count + 1, sizeof(*frames));
	kept->frame_count = count;
	kept->function_start = function_start;
	for (size_t i = 0; i < count; i++) {
		kept->frames[i].symbol = string_pool__keep(&definitions->strings, frames[i].symbol);
		kept->frames[i].file = string_pool__keep(&definitions->strings, frames[i].file);
		kept->frames[i].line = frames[i].line;
	}
	pthread_mutex_unlock(&definitions->lock);
}

void definitions__keep_stacks(struct definitions *definitions, struct profile_stack *nodes,
			      uint32_t *leaves)
{
	definitions->nodes = nodes;
	definitions->leaves = leaves;
}

const char *definitions__place_of(struct definitions *definitions, uint32_t location,
				  uint64_t *address)
{
	pthread_mutex_lock(&definitions->lock);
	const struct profile_module *module =
		table__get_pointer(&definitions->records, SECTION_MODULES,
				   definitions->locations.items[location].module);

	*address = definitions->locations.items[location].address;
	pthread_mutex_unlock(&definitions->lock);
	return module ? module->path : "";
}

struct carrier *carrier__new(struct definitions *from, struct profile_writer *to)
{
	struct carrier *carrier = NEW(struct carrier);

	carrier->from = from;
	carrier->to = to;
	return carrier;
}

/* Only the recording thread adds records, so they are read without the lock. */
static const union record *old_record(const struct carrier *carrier, enum section section,
				      uint64_t ref)
{
	return table__get_pointer(&carrier->from->records, section, ref);
}

/* NULL if it is not there, or has been asked for before. */
static const union record *record_to_repeat(struct carrier *carrier, enum section section,
					    profile_ref ref)
{
	return (*table__slot(&carrier->ids, section, ref))++ ? NULL
							     : old_record(carrier, section, ref);
}

static void repeat_process(struct carrier *carrier, profile_ref ref)
{
	const union record *record = record_to_repeat(carrier, SECTION_PROCESSES, ref);

	if (record)
		profile_writer__set_process(carrier->to, ref, &record->process);
}

static void repeat_owners(struct carrier *carrier, const struct profile_context *context)
{
	const union record *record = record_to_repeat(carrier, SECTION_THREADS, context->thread);

	if (record) {
		struct profile_thread thread = record->thread;

		thread.cpu_ns = 0;
		repeat_process(carrier, thread.process);
		profile_writer__set_thread(carrier->to, context->thread, &thread);
	}
	record = record_to_repeat(carrier, SECTION_PROGRAMS, context->program);
	if (record)
		profile_writer__set_program(carrier->to, context->program, &record->program);
	record = record_to_repeat(carrier, SECTION_CGROUPS, context->cgroup);
	if (record)
		profile_writer__set_cgroup(carrier->to, context->cgroup, &record->cgroup);
}

/* A context or a module. Texts are interned, so their pointers stand for them. */
static uint32_t repeat_numbered(struct carrier *carrier, enum section section, uint32_t id)
{
	const struct schema *schema = &schemas[section];
	const union record *record = old_record(carrier, section, id);
	uint64_t values[MAX_FIELDS];

	if (!record)
		return 0;
	for (size_t i = 0; i < schema->field_count; i++)
		values[i] = field__get(&schema->fields[i], record);
	uint64_t *number = content_index__slot(&carrier->contents[section], values,
					       schema->field_count * sizeof(*values));

	if (*number)
		return *number;
	if (section == SECTION_MODULES)
		return *number = profile_writer__add_module(carrier->to, &record->module);
	repeat_owners(carrier, &record->context);
	return *number = profile_writer__add_context(carrier->to, &record->context);
}

uint32_t carrier__context(struct carrier *carrier, uint32_t context)
{
	uint32_t id = table__get(&carrier->ids, SECTION_CONTEXTS, context);

	if (!id && (id = repeat_numbered(carrier, SECTION_CONTEXTS, context)))
		table__put(&carrier->ids, SECTION_CONTEXTS, context, id);
	return id;
}

/* Names are part of its identity, since generated code uses an address again. */
static uint32_t repeat_location(struct carrier *carrier, uint32_t location)
{
	uint32_t id = table__get(&carrier->ids, SECTION_LOCATIONS, location);

	if (id || !location)
		return id;
	pthread_mutex_lock(&carrier->from->lock);
	const struct kept_location kept = carrier->from->locations.items[location];
	const uint64_t names = hash_bytes(kept.frames ?: (const void *)"",
					  kept.frame_count * sizeof(*kept.frames));

	pthread_mutex_unlock(&carrier->from->lock);
	const uint64_t key[] = { repeat_numbered(carrier, SECTION_MODULES, kept.module),
				 kept.address, names };
	uint64_t *number =
		content_index__slot(&carrier->contents[SECTION_LOCATIONS], key, sizeof(key));

	if (!*number) {
		*number = profile_writer__add_location(carrier->to, key[0], kept.address);
		vector_push(&carrier->locations, (struct carried_location){ location, *number });
	}
	table__put(&carrier->ids, SECTION_LOCATIONS, location, *number);
	return *number;
}

uint32_t carrier__stack(struct carrier *carrier, uint32_t stack)
{
	const struct profile_stack *nodes = carrier->from->nodes;
	const uint32_t leaf = carrier->from->leaves[stack];
	uint32_t id = table__get(&carrier->ids, SECTION_STACKS, stack);
	VECTOR(uint32_t) locations = { 0 };

	if (id)
		return id;
	for (uint32_t node = leaf; nodes[node].parent; node = nodes[node].parent)
		vector_push(&locations, repeat_location(carrier, nodes[node].location));
	id = profile_writer__intern_stack(carrier->to, nodes[leaf].end, locations.items,
					  locations.count);
	vector_free(&locations);
	table__put(&carrier->ids, SECTION_STACKS, stack, id);
	return id;
}

void carrier__finish(void *closure)
{
	struct carrier *carrier = closure;

	vector_for_each(location, &carrier->locations) {
		const struct kept_location *kept = &carrier->from->locations.items[location->from];

		if (kept->frames)
			profile_writer__name_location(carrier->to, location->to,
						      kept->function_start, kept->frames,
						      kept->frame_count);
	}
	definitions__free(carrier->from);
	table__free(&carrier->ids);
	for (enum section section = 0; section < SECTION_COUNT; section++)
		table__free(&carrier->contents[section]);
	vector_free(&carrier->locations);
	free(carrier);
}
