#include "profile/writer.h"

#include "base/clock.h"
#include "profile/content_index.h"
#include "profile/definitions.h"
#include "profile/sample_codec.h"
#include "profile/spool.h"
#include "profile/stack_tree.h"

struct written_location {
	uint64_t address;
	uint32_t module;
	bool named;
};

struct written_module {
	uint64_t last_address, unnamed_frames;
	enum module_kind kind;
	bool is_machinery;
	struct file_name *name; /* Only of a MODULE_FILE. */
};

struct written_stack {
	uint32_t leaf;
	uint64_t samples;
};

struct profile_writer {
	struct spool *spool;
	struct definitions *definitions; /* Or NULL. */
	uint32_t cpu_event;		 /* The first in nanoseconds; past the last if none is. */

	/* The recording thread's own. */
	struct profile_stacks nodes;
	struct table branches, stack_ids;
	VECTOR(struct written_stack) stacks;
	uint32_t highest_stacked_location, context_count;
	VECTOR(struct written_module) modules;

	/* Under the spool's lock. */
	struct field_history histories[SECTION_COUNT];
	VECTOR(struct written_location) locations;
	uint32_t last_named;
	struct table symbols, source_files, notes;
	struct time_span span;
	struct profile_progress progress;
	struct profile_totals totals; /* Its unwritten samples are only those dropped here. */
	uint64_t dropped_waits, dropped_frees;
};

static void add_record(struct profile_writer *writer, enum section section, profile_ref ref,
		       const void *record)
{
	struct batch *batch = spool__lock(writer->spool);

	schema__encode(&schemas[section], &writer->histories[section], ref, record,
		       &batch->sections[section]);
	spool__unlock(writer->spool);
	if (writer->definitions)
		definitions__keep_record(writer->definitions, section, ref, record);
}

struct profile_writer *profile_writer__new(int fd, const struct profile_recording *recording,
					   uint64_t start, uint64_t flush_interval_ns)
{
	struct profile_writer *writer = NEW(struct profile_writer);
	const struct file_header header = {
		.recording_id = recording->id,
		.start = start,
		.unix_offset_ns = recording->unix_offset_ns ?: clock_unix_offset(),
	};

	writer->spool = spool__new(fd, &header, flush_interval_ns);
	writer->span = (struct time_span){ start, start };
	writer->progress.time = start;
	vector_push(&writer->nodes, (struct profile_stack){ .end = STACK_NO_USER });
	vector_resize(&writer->stacks, 1);
	vector_resize(&writer->modules, 1);
	vector_resize(&writer->locations, 1);
	for (uint32_t i = 0; i < recording->event_count; i++) {
		add_record(writer, SECTION_EVENTS, 0, &recording->events[i]);
		writer->cpu_event +=
			writer->cpu_event == i && recording->events[i].unit != UNIT_NANOSECONDS;
	}
	add_record(writer, SECTION_RECORDING, 0, recording);
	spool__send(writer->spool);
	return writer;
}

static struct profile_totals with_status(struct profile_totals totals, struct spool_status status)
{
	totals.unwritten_samples += status.failed_samples;
	totals.bytes = status.bytes;
	totals.error = status.error;
	return totals;
}

struct profile_totals profile_writer__totals(struct profile_writer *writer)
{
	spool__lock(writer->spool);
	const struct profile_totals totals =
		with_status(writer->totals, spool__status(writer->spool));

	spool__unlock(writer->spool);
	return totals;
}

static bool has_language_frame(const struct profile_writer *writer, uint32_t node)
{
	for (const struct profile_stack *nodes = writer->nodes.items; nodes[node].parent;
	     node = nodes[node].parent)
		if (writer->modules.items[writer->locations.items[nodes[node].location].module]
			    .kind == MODULE_SOURCE)
			return true;
	return false;
}

/* Names that no view would show are not missed. */
static void count_frames(struct profile_writer *writer, struct profile_totals *totals)
{
	const struct profile_stack *nodes = writer->nodes.items;
	uint64_t most = 0;

	vector_for_each(stack, &writer->stacks) {
		const bool is_folded = has_language_frame(writer, stack->leaf);

		for (uint32_t node = stack->leaf; nodes[node].parent; node = nodes[node].parent) {
			const struct written_location *location =
				&writer->locations.items[nodes[node].location];

			totals->frames += stack->samples;
			if (location->named)
				totals->named_frames += stack->samples;
			else if (!is_folded ||
				 !writer->modules.items[location->module].is_machinery)
				writer->modules.items[location->module].unnamed_frames +=
					stack->samples;
		}
	}
	vector_for_each(module, &writer->modules) {
		if ((unsigned)module->kind < MODULE_KIND_COUNT)
			totals->unnamed_frames[module->kind] += module->unnamed_frames;
		if (module->name && module->unnamed_frames > most) {
			most = module->unnamed_frames;
			totals->least_named_file = *module->name;
		}
	}
}

/* With the lock. */
static void publish_progress(struct profile_writer *writer)
{
	struct profile_progress progress = writer->progress;

	progress.counters.lost[LOSS_SAMPLE_UNWRITTEN] += writer->totals.unwritten_samples;
	progress.counters.lost[LOSS_WAITS] += writer->dropped_waits;
	progress.counters.lost[LOSS_FREES] += writer->dropped_frees;
	spool__set_progress(writer->spool, &progress);
}

struct profile_totals profile_writer__close(struct profile_writer *writer)
{
	struct profile_totals totals =
		with_status(writer->totals, spool__close(writer->spool, writer->span));

	count_frames(writer, &totals);
	vector_free(&writer->nodes);
	table__free(&writer->branches);
	table__free(&writer->stack_ids);
	vector_free(&writer->stacks);
	vector_for_each(module, &writer->modules)
		free(module->name);
	vector_free(&writer->modules);
	vector_free(&writer->locations);
	table__free(&writer->symbols);
	table__free(&writer->source_files);
	table__free(&writer->notes);
	free(writer);
	return totals;
}

void profile_writer__keep_definitions(struct profile_writer *writer,
				      struct definitions *definitions)
{
	writer->definitions = definitions;
}

void profile_writer__keep_stacks(struct profile_writer *writer)
{
	struct profile_stack *nodes = memory_new(writer->nodes.count, sizeof(*nodes));
	uint32_t *leaves = memory_new(writer->stacks.count, sizeof(*leaves));

	memcpy(nodes, writer->nodes.items, writer->nodes.count * sizeof(*nodes));
	for (size_t i = 0; i < writer->stacks.count; i++)
		leaves[i] = writer->stacks.items[i].leaf;
	definitions__keep_stacks(writer->definitions, nodes, leaves);
}

void profile_writer__send(struct profile_writer *writer)
{
	spool__send(writer->spool);
}

void profile_writer__flush(struct profile_writer *writer)
{
	spool__send(writer->spool);
	spool__wait(writer->spool);
}

void profile_writer__advance(struct profile_writer *writer, uint64_t time,
			     const struct profile_counters *counters)
{
	spool__lock(writer->spool);
	writer->progress = (struct profile_progress){ MAX(time, writer->progress.time), *counters };
	time_span__include(&writer->span, writer->progress.time);
	publish_progress(writer);
	spool__unlock(writer->spool);
}

void profile_writer__add_note(struct profile_writer *writer, const char *text)
{
	struct batch *batch = spool__lock(writer->spool);

	if (text && *text && writer->notes.count < MAX_NOTES &&
	    !(*content_index__slot(&writer->notes, text, strlen(text)))++)
		text__encode(text, &batch->sections[SECTION_NOTES]);
	spool__unlock(writer->spool);
}

void profile_writer__set_process(struct profile_writer *writer, profile_ref ref,
				 const struct profile_process *process)
{
	add_record(writer, SECTION_PROCESSES, ref, process);
}

void profile_writer__set_thread(struct profile_writer *writer, profile_ref ref,
				const struct profile_thread *thread)
{
	add_record(writer, SECTION_THREADS, ref, thread);
}

void profile_writer__set_program(struct profile_writer *writer, profile_ref ref,
				 const struct profile_program *program)
{
	add_record(writer, SECTION_PROGRAMS, ref, program);
}

void profile_writer__set_cgroup(struct profile_writer *writer, profile_ref ref,
				const struct profile_cgroup *cgroup)
{
	add_record(writer, SECTION_CGROUPS, ref, cgroup);
}

uint32_t profile_writer__add_context(struct profile_writer *writer,
				     const struct profile_context *context)
{
	add_record(writer, SECTION_CONTEXTS, 0, context);
	return ++writer->context_count;
}

uint32_t profile_writer__add_module(struct profile_writer *writer,
				    const struct profile_module *module)
{
	struct file_name *name = module->kind == MODULE_FILE ? NEW(struct file_name) : NULL;

	if (name)
		*name = file_name_of(module);
	add_record(writer, SECTION_MODULES, 0, module);
	vector_push(&writer->modules,
		    (struct written_module){ .kind = module->kind,
					     .is_machinery = module->language &&
							     profile_module__is_machinery(module),
					     .name = name });
	return writer->modules.count - 1;
}

uint32_t profile_writer__add_location(struct profile_writer *writer, uint32_t module,
				      uint64_t address)
{
	struct buffer *out = &spool__lock(writer->spool)->sections[SECTION_LOCATIONS];
	const uint32_t id = writer->locations.count;

	buffer__add_uleb(out, module);
	buffer__add_sleb(out, (int64_t)(address - writer->modules.items[module].last_address));
	writer->modules.items[module].last_address = address;
	vector_push(&writer->locations,
		    (struct written_location){ .address = address, .module = module });
	spool__unlock(writer->spool);
	if (writer->definitions)
		definitions__keep_location(writer->definitions, module, address);
	return id;
}

/* 0 for no text, 1 for a new one, which goes to `out`, and from 2 the known ones, latest first. */
static uint64_t refer_to_text(struct table *known, const char *text, struct buffer *out)
{
	if (!text || !*text)
		return 0;
	uint64_t *id = content_index__slot(known, text, strnlen(text, MAX_TEXT_SIZE));

	if (*id)
		return known->count - *id + 2;
	*id = known->count;
	text__encode(text, out);
	return 1;
}

void profile_writer__name_location(struct profile_writer *writer, uint32_t location,
				   uint64_t function_start, const struct profile_frame *frames,
				   size_t count)
{
	struct buffer *sections = spool__lock(writer->spool)->sections;
	struct written_location *written = &writer->locations.items[location];
	struct buffer *out = &sections[SECTION_NAMES];
	size_t text_size = 0;

	/* What does not fit is left out at the inner end, so the real function stays. */
	for (size_t kept = 0; kept < count; kept++) {
		const struct profile_frame *frame = &frames[count - kept - 1];

		text_size += strnlen(frame->symbol ?: "", MAX_TEXT_SIZE) +
			     strnlen(frame->file ?: "", MAX_TEXT_SIZE);
		if (kept == MAX_INLINE_DEPTH || text_size > MAX_CHUNK_SIZE / 2) {
			frames += count - kept;
			count = kept;
		}
	}
	buffer__add_sleb(out, (int64_t)location - writer->last_named);
	buffer__add_uleb(out, 2 * count + (function_start != 0));
	if (function_start)
		buffer__add_uleb(out, written->address - function_start);
	for (size_t i = 0; i < count; i++) {
		buffer__add_uleb(out, refer_to_text(&writer->symbols, frames[i].symbol,
						    &sections[SECTION_SYMBOLS]));
		buffer__add_uleb(out, refer_to_text(&writer->source_files, frames[i].file,
						    &sections[SECTION_SOURCE_FILES]));
		buffer__add_uleb(out, frames[i].line);
	}
	writer->last_named = location;
	written->named = count && frames[count - 1].symbol && *frames[count - 1].symbol;
	spool__unlock(writer->spool);
	if (writer->definitions)
		definitions__keep_names(writer->definitions, location, function_start, frames,
					count);
}

/* Writes a stack that ends at `leaf`, and whose own nodes are those from `first_new` on. */
static void write_stack(struct profile_writer *writer, uint32_t leaf, uint32_t first_new)
{
	struct buffer *out = &spool__lock(writer->spool)->sections[SECTION_STACKS];
	const struct profile_stack *nodes = writer->nodes.items;
	const uint32_t highest = writer->highest_stacked_location;
	const uint32_t base = leaf < first_new ? leaf : nodes[first_new].parent;
	uint32_t last_unseen = highest;

	buffer__add_uleb(out, base);
	if (!base)
		buffer__add_uleb(out, nodes[first_new++].end);
	buffer__add_uleb(out, writer->nodes.count - first_new);
	for (size_t node = first_new; node < writer->nodes.count; node++) {
		const uint32_t location = nodes[node].location;

		/* Known locations repeat in runs that zstd finds; new ones are near each other. */
		if (location <= highest) {
			buffer__add_uleb(out, location + 1);
			continue;
		}
		buffer__add_uleb(out, 0);
		buffer__add_sleb(out, (int64_t)location - last_unseen);
		last_unseen = location;
		writer->highest_stacked_location = MAX(writer->highest_stacked_location, location);
	}
	spool__unlock(writer->spool);
}

uint32_t profile_writer__intern_stack(struct profile_writer *writer, enum stack_end end,
				      const uint32_t *locations, size_t count)
{
	const uint32_t first_new = writer->nodes.count;
	uint32_t node = stack_tree__root(&writer->nodes, &writer->branches,
					 count > MAX_STACK_DEPTH ? STACK_DEPTH_LIMIT : end);

	for (size_t i = MIN(count, MAX_STACK_DEPTH); i > 0; i--)
		node = stack_tree__child(&writer->nodes, &writer->branches, node, locations[i - 1]);
	uint64_t *id = table__slot(&writer->stack_ids, node, 0);

	if (!*id) {
		*id = writer->stacks.count;
		vector_push(&writer->stacks, (struct written_stack){ .leaf = node });
		write_stack(writer, node, first_new);
	}
	return *id;
}

void profile_writer__add_sample(struct profile_writer *writer, const struct profile_sample *sample)
{
	struct batch *batch = spool__lock(writer->spool);
	struct written_stack *stack = &writer->stacks.items[sample->stack];
	const bool counts = !sample->off_cpu && !sample->holding;

	if (sample->holding == HOLDING_BEGINS) {
		writer->totals.by_event[sample->event].value += sample->value;
	} else if (sample->holding == HOLDING_FREED) {
		writer->totals.by_event[sample->event].value -= sample->value;
	} else if (sample->off_cpu) {
		writer->totals.waits++;
		writer->totals.waits_by_end[writer->nodes.items[stack->leaf].end]++;
	} else if (counts) {
		stack->samples++;
		writer->totals.samples++;
		writer->totals.cpu_ns += sample->event == writer->cpu_event ? sample->value : 0;
		writer->totals.by_event[sample->event].samples++;
		writer->totals.by_event[sample->event].value += sample->value;
		writer->totals.samples_by_end[writer->nodes.items[stack->leaf].end]++;
	}
	if (spool__is_congested(writer->spool)) {
		writer->dropped_waits += sample->off_cpu;
		writer->dropped_frees += sample->holding == HOLDING_FREED;
		writer->totals.unwritten_samples += counts;
		publish_progress(writer);
	} else {
		sample__encode(sample, &batch->previous_sample, &batch->sections[SECTION_SAMPLES]);
		batch->samples += counts;
		time_span__include(&writer->span, sample->time);
	}
	spool__unlock(writer->spool);
}
