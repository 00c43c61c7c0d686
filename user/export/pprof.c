#include "export/pprof.h"

#include "export/dictionary.h"
#include "export/export.h"
#include "export/gzip.h"
#include "export/stream.h"
#include "pprof.pb-c.h"
#include "query/holdings.h"
#include "query/words.h"

struct sample_type {
	const char *name, *unit;
	enum {
		SUM_RUNNING,
		SUM_WAITS,
		SUM_MEASURED,
		SUM_OTHER_EVENT,
		COUNT_SAMPLES
	} rule;
};

struct sample_label {
	uint32_t key, text, number;
};

struct encoder {
	const struct batch *batch;
	struct measure measure;
	const char *other_name;		    /* Of a second event in the batch, or NULL. */
	VECTOR(struct sample_type) types;   /* The last is the one that pprof shows first. */
	VECTOR(struct sample_label) labels; /* Of the cell that is being added. */
	struct dictionary dictionary;
	struct messages messages;
	struct table samples; /* By stack and labels. */
	Pprof__Profile profile;
};

static void add_label(struct encoder *encoder, const char *key, const char *value)
{
	AUTO(buffer__free) struct buffer cut = { 0 };

	if (!value || !*value)
		return;
	label_add_value(&cut, value);
	const uint32_t key_id = dictionary__string(&encoder->dictionary, key);

	vector_push(&encoder->labels,
		    (struct sample_label){ .key = key_id,
					   .text = dictionary__string(&encoder->dictionary,
								      buffer__string(&cut)) });
}

/* As a number, or -tagfocus=pid=1200 would match nothing. */
static void add_id_label(struct encoder *encoder, const char *key, int32_t id)
{
	if (id > 0)
		vector_push(
			&encoder->labels,
			(struct sample_label){ .key = dictionary__string(&encoder->dictionary, key),
					       .number = id });
}

static void find_labels(struct encoder *encoder, const struct tally_cell *cell)
{
	const struct profile *profile = encoder->batch->query->profile;
	const struct profile_context *context = &profile->contexts.items[cell->context];
	const struct profile_program *program = &profile->programs.items[context->program];
	AUTO_FREE char *arguments =
		encoder->batch->with_arguments ? program_command_line(program) : NULL;

	encoder->labels.count = 0;
	add_label(encoder, "exe", path_base(program->exe));
	add_label(encoder, "command_line", arguments);
	if (cell->event == WAITS_EVENT)
		add_label(encoder, "wait", activity_key(cell->activity));
	if (encoder->batch->with_threads) {
		add_id_label(encoder, "pid", context->pid);
		add_id_label(encoder, "tid", context->tid);
		add_label(encoder, "thread", context->comm);
		add_label(encoder, "container",
			  container_title(&profile->cgroups.items[context->cgroup]));
	}
}

static Pprof__Sample *new_sample(struct encoder *encoder, uint32_t stack_id)
{
	const struct dictionary_stack *stack = &encoder->dictionary.stacks.items[stack_id];
	Pprof__Sample *sample = encoder->profile.sample[encoder->profile.n_sample++];

	sample->n_location_id = stack->count;
	sample->location_id = messages__array(&encoder->messages, stack->count, sizeof(uint64_t));
	for (size_t i = 0; i < stack->count; i++)
		sample->location_id[i] =
			encoder->dictionary.stack_locations.items[stack->first + i];
	sample->n_value = encoder->profile.n_sample_type;
	sample->value = messages__array(&encoder->messages, sample->n_value, sizeof(int64_t));
	sample->n_label = encoder->labels.count;
	sample->label = messages__list(&encoder->messages, &pprof__label__descriptor,
				       encoder->labels.count);
	for (size_t i = 0; i < encoder->labels.count; i++) {
		sample->label[i]->key = encoder->labels.items[i].key;
		sample->label[i]->str = encoder->labels.items[i].text;
		sample->label[i]->num = encoder->labels.items[i].number;
	}
	return sample;
}

static bool sums(const struct encoder *encoder, const struct sample_type *type, uint32_t event)
{
	if (type->rule == SUM_MEASURED || type->rule == SUM_OTHER_EVENT)
		return measure__takes(&encoder->measure, event) == (type->rule == SUM_MEASURED);
	return (event == WAITS_EVENT) == (type->rule == SUM_WAITS);
}

static void add_cell(struct encoder *encoder, const struct tally_cell *cell)
{
	const uint32_t stack = dictionary__stack(&encoder->dictionary, cell->stack, cell->activity);

	find_labels(encoder, cell);
	const uint64_t hash = hash_bytes(encoder->labels.items,
					 encoder->labels.count * sizeof(struct sample_label));
	Pprof__Sample *sample = table__get_pointer(&encoder->samples, stack, hash);

	if (!sample) {
		sample = new_sample(encoder, stack);
		table__put_pointer(&encoder->samples, stack, hash, sample);
	}
	uint64_t *values = (uint64_t *)sample->value;

	for (size_t i = 0; i < encoder->types.count; i++) {
		const struct sample_type *type = &encoder->types.items[i];

		if (type->rule == COUNT_SAMPLES)
			values[i] += cell->amount.samples;
		else if (sums(encoder, type, cell->event))
			values[i] += cell->amount.value;
	}
}

/* Pyroscope takes any profile that has "samples" for one of CPU time. */
static void choose_types(struct encoder *encoder, const char *name)
{
	const char *unit = unit_key(encoder->measure.unit);

	if (encoder->measure.is_cpu)
		vector_push(&encoder->types,
			    (struct sample_type){ "samples", "count", COUNT_SAMPLES });
	if (encoder->measure.kind == MEASURE_WALL) {
		vector_push(&encoder->types, (struct sample_type){ "cpu", unit, SUM_RUNNING });
		vector_push(&encoder->types, (struct sample_type){ "off_cpu", unit, SUM_WAITS });
	}
	if (encoder->other_name)
		vector_push(&encoder->types,
			    (struct sample_type){ encoder->other_name, unit, SUM_OTHER_EVENT });
	vector_push(&encoder->types, (struct sample_type){ name, unit, SUM_MEASURED });
}

static void add_types(struct encoder *encoder)
{
	const struct query *query = encoder->batch->query;
	Pprof__Profile *profile = &encoder->profile;

	profile->sample_type = messages__list(&encoder->messages, &pprof__value_type__descriptor,
					      encoder->types.count);
	vector_for_each(type, &encoder->types) {
		profile->period_type = profile->sample_type[profile->n_sample_type++];
		profile->period_type->type = dictionary__string(&encoder->dictionary, type->name);
		profile->period_type->unit = dictionary__string(&encoder->dictionary, type->unit);
	}
	if (is_memory_event(query->profile, encoder->measure.event)) {
		profile->period_type =
			messages__one(&encoder->messages, &pprof__value_type__descriptor);
		profile->period_type->type = dictionary__string(&encoder->dictionary, "space");
		profile->period_type->unit = dictionary__string(&encoder->dictionary, "bytes");
	}
	profile->period = encoder->measure.is_cpu ? (int64_t)query__period_ns(query) : 1;
}

/* pprof takes the first mapping for the main program. */
static uint32_t busiest_program(struct encoder *encoder)
{
	const struct profile *profile = encoder->batch->query->profile;
	AUTO(table__free) struct table sums = { 0 };
	const char *busiest = "";
	uint64_t most = 0;

	for (size_t i = 0; i < encoder->batch->count; i++) {
		const struct tally_cell *cell = &encoder->batch->cells[i];
		const char *exe =
			profile->programs.items[profile->contexts.items[cell->context].program].exe;
		const uint64_t sum = *table__slot(&sums, (uintptr_t)exe, 0) += cell->amount.samples;

		if (sum > most) {
			most = sum;
			busiest = exe;
		}
	}
	return dictionary__string(&encoder->dictionary, busiest);
}

static void add_mappings(struct encoder *encoder)
{
	const uint32_t main_path = busiest_program(encoder);
	Pprof__Profile *profile = &encoder->profile;

	profile->n_mapping = encoder->dictionary.mappings.count - 1;
	profile->mapping =
		messages__list(&encoder->messages, &pprof__mapping__descriptor, profile->n_mapping);
	for (size_t i = 0; i < profile->n_mapping; i++) {
		const struct dictionary_mapping *source =
			&encoder->dictionary.mappings.items[i + 1];
		Pprof__Mapping *mapping = profile->mapping[i];

		mapping->id = i + 1;
		mapping->memory_limit = source->limit;
		mapping->filename = source->path;
		mapping->build_id = dictionary__string(&encoder->dictionary, source->build_id);
		/* Or pprof would name the code again, from whatever is at that path now. */
		mapping->has_functions = mapping->has_filenames = true;
		mapping->has_line_numbers = mapping->has_inline_frames = true;
		if (source->path == main_path) {
			profile->mapping[i] = profile->mapping[0];
			profile->mapping[0] = mapping;
		}
	}
}

static void add_locations(struct encoder *encoder)
{
	const struct dictionary *dictionary = &encoder->dictionary;
	Pprof__Line **lines = messages__list(&encoder->messages, &pprof__line__descriptor,
					     dictionary->lines.count);
	Pprof__Profile *profile = &encoder->profile;

	for (size_t i = 0; i < dictionary->lines.count; i++) {
		lines[i]->function_id = dictionary->lines.items[i].function;
		lines[i]->line = dictionary->lines.items[i].line;
	}
	profile->n_location = dictionary->locations.count - 1;
	profile->location = messages__list(&encoder->messages, &pprof__location__descriptor,
					   profile->n_location);
	for (size_t i = 0; i < profile->n_location; i++) {
		const struct dictionary_location *source = &dictionary->locations.items[i + 1];
		Pprof__Location *location = profile->location[i];

		location->id = i + 1;
		location->mapping_id = source->mapping;
		location->address = source->address;
		location->n_line = source->line_count;
		location->line = lines + source->first_line;
	}
}

static void add_functions(struct encoder *encoder)
{
	Pprof__Profile *profile = &encoder->profile;

	profile->n_function = encoder->dictionary.functions.count - 1;
	profile->function = messages__list(&encoder->messages, &pprof__function__descriptor,
					   profile->n_function);
	for (size_t i = 0; i < profile->n_function; i++) {
		const struct dictionary_function *source =
			&encoder->dictionary.functions.items[i + 1];

		profile->function[i]->id = i + 1;
		profile->function[i]->name = source->name;
		profile->function[i]->system_name = source->symbol;
		profile->function[i]->filename = source->file;
	}
}

static void encode(const struct batch *batch, struct measure measure, const char *other_name,
		   struct buffer *out)
{
	struct encoder encoder = { batch, measure, other_name, .profile = PPROF__PROFILE__INIT };
	Pprof__Profile *profile = &encoder.profile;
	AUTO_FREE char *name = batch__type_name(batch, &measure);

	dictionary__init(&encoder.dictionary, batch->query);
	profile->time_nanos = (int64_t)batch__unix_ns(batch);
	profile->duration_nanos = (int64_t)(batch->query->end - batch->query->start);
	choose_types(&encoder, name);
	add_types(&encoder);
	profile->sample =
		messages__list(&encoder.messages, &pprof__sample__descriptor, batch->count);
	for (size_t i = 0; i < batch->count; i++)
		add_cell(&encoder, &batch->cells[i]);
	add_mappings(&encoder);
	add_locations(&encoder);
	add_functions(&encoder);
	profile->string_table = dictionary__string_table(&encoder.dictionary, &encoder.messages,
							 &profile->n_string_table);
	message_pack(&profile->base, out);
	vector_free(&encoder.types);
	vector_free(&encoder.labels);
	table__free(&encoder.samples);
	messages__free(&encoder.messages);
	dictionary__free(&encoder.dictionary);
}

void pprof_encode(const struct batch *batch, struct measure measure, struct buffer *out)
{
	encode(batch, measure, NULL, out);
}

/* A heap profile has both of memory's events, for pprof's -sample_index to choose from. */
static uint32_t other_memory_event(const struct query *query)
{
	const uint32_t event = query->measure.event, held = held_event_of(query->profile);

	if (!is_memory_event(query->profile, event))
		return 0;
	return event == held ? allocated_event_of(query->profile) : held;
}

int export_pprof(struct query *query, FILE *out)
{
	AUTO(tally__free) struct tally tally = { .keys = TALLY_BOTH };
	const uint32_t other_event = other_memory_event(query);
	struct query other = *query;

	other.measure = measure_of_event(query->profile, other_event);
	const int error = tally__add_query(&tally, query)
				  ?: other_event ? tally__add_query(&tally, &other)
						 : 0;

	if (error)
		return error;
	const struct batch batch = { query, tally.cells.items, .count = tally.cells.count,
				     .with_threads = true };
	AUTO(buffer__free) struct buffer plain = { 0 };
	AUTO(buffer__free) struct buffer packed = { 0 };

	AUTO_FREE char *other_name = other_event ? batch__type_name(&batch, &other.measure) : NULL;

	encode(&batch, query->measure, other_name, &plain);
	gzip_add(&packed, &plain);
	stream_write(out, &packed);
	return 0;
}
