#include "export/pprof.h"

#include "export/dictionary.h"
#include "export/export.h"
#include "export/gzip.h"
#include "export/stream.h"
#include "pprof.pb-c.h"
#include "query/words.h"

enum {
	MOST_LABELS = 8,
	MOST_VALUES = 3,
};

/* The last type is the one that pprof shows first. */
static const char *const sample_types[][MOST_VALUES] = {
	[MEASURE_CPU] = { "samples", "cpu" },
	[MEASURE_OFF_CPU] = { "off_cpu" },
	[MEASURE_WALL] = { "cpu", "off_cpu", "wall" },
};

struct label_set {
	size_t count;
	uint32_t keys[MOST_LABELS], texts[MOST_LABELS], numbers[MOST_LABELS];
};

struct encoder {
	const struct batch *batch;
	enum measure measure;
	struct dictionary dictionary;
	struct messages messages;
	struct table samples; /* By stack and labels. */
	Pprof__Profile profile;
};

static void add_label(struct encoder *encoder, struct label_set *set, const char *key,
		      const char *value)
{
	AUTO(buffer__free) struct buffer cut = { 0 };

	if (!value || !*value)
		return;
	label_add_value(&cut, value);
	set->keys[set->count] = dictionary__string(&encoder->dictionary, key);
	set->texts[set->count++] = dictionary__string(&encoder->dictionary, buffer__string(&cut));
}

/* As a number, or -tagfocus=pid=1200 would match nothing. */
static void add_id_label(struct encoder *encoder, struct label_set *set, const char *key,
			 int32_t id)
{
	if (id <= 0)
		return;
	set->keys[set->count] = dictionary__string(&encoder->dictionary, key);
	set->numbers[set->count++] = id;
}

static struct label_set labels_of(struct encoder *encoder, const struct tally_cell *cell)
{
	const struct profile *profile = encoder->batch->query->profile;
	const struct profile_context *context = &profile->contexts.items[cell->context];
	const struct profile_program *program = &profile->programs.items[context->program];
	AUTO_FREE char *arguments =
		encoder->batch->with_arguments ? program_command_line(program) : NULL;
	struct label_set set = { 0 };

	add_label(encoder, &set, "exe", path_base(program->exe));
	add_label(encoder, &set, "command_line", arguments);
	if (tally_cell__measure(cell) == MEASURE_OFF_CPU)
		add_label(encoder, &set, "wait", activity_key(cell->activity));
	if (encoder->batch->with_threads) {
		add_id_label(encoder, &set, "pid", context->pid);
		add_id_label(encoder, &set, "tid", context->tid);
		add_label(encoder, &set, "thread", context->comm);
		add_label(encoder, &set, "container",
			  container_title(&profile->cgroups.items[context->cgroup]));
	}
	return set;
}

static Pprof__Sample *new_sample(struct encoder *encoder, uint32_t stack_id,
				 const struct label_set *labels)
{
	const struct dictionary_stack *stack = &encoder->dictionary.stacks.items[stack_id];
	Pprof__Sample *sample = encoder->profile.sample[encoder->profile.n_sample++];

	sample->n_location_id = stack->count;
	sample->location_id = messages__array(&encoder->messages, stack->count, sizeof(uint64_t));
	for (size_t i = 0; i < stack->count; i++)
		sample->location_id[i] =
			encoder->dictionary.stack_locations.items[stack->first + i];
	sample->n_value = encoder->profile.n_sample_type;
	sample->value = messages__array(&encoder->messages, MOST_VALUES, sizeof(int64_t));
	sample->n_label = labels->count;
	sample->label =
		messages__list(&encoder->messages, &pprof__label__descriptor, labels->count);
	for (size_t i = 0; i < labels->count; i++) {
		sample->label[i]->key = labels->keys[i];
		sample->label[i]->str = labels->texts[i];
		sample->label[i]->num = labels->numbers[i];
	}
	return sample;
}

static void add_cell(struct encoder *encoder, const struct tally_cell *cell)
{
	const uint32_t stack = dictionary__stack(&encoder->dictionary, cell->stack, cell->activity);
	const struct label_set labels = labels_of(encoder, cell);
	const uint64_t hash = hash_bytes(&labels, sizeof(labels));
	Pprof__Sample *sample = table__get_pointer(&encoder->samples, stack, hash);

	if (!sample) {
		sample = new_sample(encoder, stack, &labels);
		table__put_pointer(&encoder->samples, stack, hash, sample);
	}
	uint64_t *values = (uint64_t *)sample->value;

	values[sample->n_value - 1] += cell->amount.value;
	if (encoder->measure == MEASURE_CPU)
		values[0] += cell->amount.samples;
	else if (encoder->measure == MEASURE_WALL)
		values[tally_cell__measure(cell) == MEASURE_CPU ? 0 : 1] += cell->amount.value;
}

static void add_types(struct encoder *encoder)
{
	const char *const *names = sample_types[encoder->measure];
	Pprof__Profile *profile = &encoder->profile;

	profile->sample_type =
		messages__list(&encoder->messages, &pprof__value_type__descriptor, MOST_VALUES);
	for (size_t i = 0; i < MOST_VALUES && names[i]; i++) {
		const char *unit = strcmp(names[i], "samples") ? "nanoseconds" : "count";

		profile->period_type = profile->sample_type[profile->n_sample_type++];
		profile->period_type->type = dictionary__string(&encoder->dictionary, names[i]);
		profile->period_type->unit = dictionary__string(&encoder->dictionary, unit);
	}
	profile->period = encoder->measure == MEASURE_CPU
				  ? (int64_t)query__period_ns(encoder->batch->query)
				  : 1;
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

void pprof_encode(const struct batch *batch, enum measure measure, struct buffer *out)
{
	struct encoder encoder = { batch, measure, .profile = PPROF__PROFILE__INIT };
	Pprof__Profile *profile = &encoder.profile;

	dictionary__init(&encoder.dictionary, batch->query);
	profile->time_nanos = (int64_t)batch__unix_ns(batch);
	profile->duration_nanos = (int64_t)(batch->query->end - batch->query->start);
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
	table__free(&encoder.samples);
	messages__free(&encoder.messages);
	dictionary__free(&encoder.dictionary);
}

int export_pprof(struct query *query, FILE *out)
{
	AUTO(tally__free) struct tally tally = { .keys = TALLY_BOTH };
	const int error = tally__add_query(&tally, query);

	if (error)
		return error;
	const struct batch batch = { query, tally.cells.items, .count = tally.cells.count,
				     .with_threads = true };
	AUTO(buffer__free) struct buffer plain = { 0 };
	AUTO(buffer__free) struct buffer packed = { 0 };

	pprof_encode(&batch, query->measure, &plain);
	gzip_add(&packed, &plain);
	stream_write(out, &packed);
	return 0;
}
