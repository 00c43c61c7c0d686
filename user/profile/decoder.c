#include "profile/decoder.h"

#include "profile/chunk_reader.h"
#include "profile/tables.h"

void decoder__init(struct decoder *decoder, struct profile *profile, struct string_pool *strings,
		   struct profile_period period)
{
	*decoder = (struct decoder){ .profile = profile, .strings = strings, .period = period };
	vector_resize(&decoder->stacks, 1);
	vector_resize(&decoder->depths, 1);
}

void decoder__free(struct decoder *decoder)
{
	table__free(&decoder->indexes);
	vector_free(&decoder->events);
	vector_free(&decoder->stacks);
	vector_free(&decoder->last_addresses);
	vector_free(&decoder->depths);
	vector_free(&decoder->symbols);
	vector_free(&decoder->source_files);
}

/* A ref gets its entry when it is first mentioned, which stays blank if it is never defined. */
static uint32_t index_of(struct decoder *decoder, enum section section, profile_ref ref)
{
	if (!ref)
		return 0;
	uint64_t *index = table__slot(&decoder->indexes, section, ref);

	if (!*index)
		*index = tables__add(decoder->profile, section);
	return *index;
}

static void store_entry(struct decoder *decoder, enum section section, union record *record)
{
	const struct schema *schema = &schemas[section];
	const uint32_t index = schema->has_ref
				       ? index_of(decoder, section, decoder->histories[section].ref)
				       : tables__add(decoder->profile, section);

	for (size_t i = 0; i < schema->field_count; i++) {
		const struct field *field = &schema->fields[i];

		if (field->type == FIELD_REF)
			field__set(field, record,
				   index_of(decoder, field->target, field__get(field, record)));
	}
	if (index)
		memcpy(tables__entry(decoder->profile, section, index), record,
		       schema->record_size);
}

static void store_progress(struct decoder *decoder, const struct profile_progress *progress)
{
	if (progress->time < decoder->period.since)
		decoder->before = *progress;
	/* A record counts what came before its time, so the first past the period is included. */
	if (decoder->throughout.time < decoder->period.until)
		decoder->throughout = *progress;
	decoder->progress = *progress;
}

static int store_event(struct decoder *decoder, struct profile_event event)
{
	if (decoder->events.count == MAX_EVENTS)
		return FORMAT_TOO_LARGE;
	vector_push(&decoder->events,
		    tables__intern_event(decoder->profile, decoder->strings, event));
	return 0;
}

void decoder__imply_event(struct decoder *decoder)
{
	const struct profile_recording *recording = &decoder->profile->recording;
	const char *timer = string_pool__keep(decoder->strings, "cpu-clock");
	const char *name = *recording->event ? recording->event : timer;

	if (!decoder->events.count)
		store_event(decoder,
			    (struct profile_event){ .name = name,
						    .unit = name == timer ? UNIT_NANOSECONDS
									  : UNIT_SAMPLES,
						    .rate_hz = recording->rate_hz });
}

static int read_record(struct decoder *decoder, enum section section, struct cursor *in)
{
	union record record;
	const int error = schema__decode(&schemas[section], &decoder->histories[section], in,
					 decoder->strings, &record);

	if (error)
		return error;
	if (section == SECTION_EVENTS)
		return store_event(decoder, record.event);
	if (section == SECTION_RECORDING)
		decoder->profile->recording = record.recording;
	else if (section == SECTION_PROGRESS)
		store_progress(decoder, &record.progress);
	else
		store_entry(decoder, section, &record);
	return 0;
}

static int read_location(struct decoder *decoder, struct cursor *in)
{
	struct profile *profile = decoder->profile;
	const uint64_t module = cursor__uleb(in);

	if (module >= profile->modules.count)
		return FORMAT_MALFORMED;
	vector_resize(&decoder->last_addresses, profile->modules.count);
	const uint64_t address = decoder->last_addresses.items[module] += cursor__sleb(in);

	vector_push(&profile->locations,
		    (struct profile_location){ .module = module, .address = address });
	return 0;
}

/* A note if there is no `list`. */
static int read_text(struct decoder *decoder, struct text_list *list, struct cursor *in)
{
	const char *text;
	const int error = text__decode(in, decoder->strings, &text);

	if (error)
		return error;
	if (!*text)
		return FORMAT_MALFORMED;
	if (list)
		vector_push(list, text);
	else
		tables__add_note(decoder->profile, text);
	return 0;
}

/* NULL if the reference is wrong. */
static const char *read_text_reference(struct decoder *decoder, struct text_list *list,
				       struct cursor *in)
{
	const uint64_t reference = cursor__uleb(in);

	if (reference == 0)
		return string_pool__get(decoder->strings, 0);
	if (reference == 1)
		return list->used < list->count ? list->items[list->used++] : NULL;
	return reference - 1 <= list->used ? list->items[list->used - (reference - 1)] : NULL;
}

static int read_name(struct decoder *decoder, struct cursor *in)
{
	struct profile *profile = decoder->profile;
	const uint32_t id = decoder->last_named += (uint32_t)cursor__sleb(in);
	const uint64_t shape = cursor__uleb(in);

	if (!id || id >= profile->locations.count)
		return FORMAT_MALFORMED;
	if (shape / 2 > MAX_INLINE_DEPTH)
		return FORMAT_TOO_LARGE;
	struct profile_location location = profile->locations.items[id];

	location.function_start = shape % 2 ? location.address - cursor__uleb(in) : 0;
	location.frame_count = shape / 2;
	location.first_frame = location.frame_count ? profile->frames.count : 0;
	for (uint32_t i = 0; i < location.frame_count; i++) {
		struct profile_frame frame;

		frame.symbol = read_text_reference(decoder, &decoder->symbols, in);
		frame.file = read_text_reference(decoder, &decoder->source_files, in);
		frame.line = cursor__uleb(in);
		if (!frame.symbol || !frame.file)
			return FORMAT_MALFORMED;
		vector_push(&profile->frames, frame);
	}
	profile->locations.items[id] = location;
	return 0;
}

static uint32_t add_node(struct decoder *decoder, struct profile_stack node)
{
	vector_push(&decoder->depths, node.parent ? decoder->depths.items[node.parent] + 1 : 0);
	vector_push(&decoder->profile->stacks, node);
	return decoder->profile->stacks.count - 1;
}

static int read_stack(struct decoder *decoder, struct cursor *in)
{
	struct profile *profile = decoder->profile;
	uint64_t node = cursor__uleb(in);
	const uint64_t root_end = node ? 0 : cursor__uleb(in);
	const uint64_t count = cursor__uleb(in);
	uint64_t last_unseen = decoder->highest_stacked_location;

	if (node >= profile->stacks.count)
		return FORMAT_MALFORMED;
	if (!node)
		node = add_node(decoder,
				(struct profile_stack){ .end = MIN(root_end, STACK_END_UNKNOWN) });
	if (count > (uint64_t)MAX_STACK_DEPTH - decoder->depths.items[node])
		return FORMAT_TOO_LARGE;
	const enum stack_end end = profile->stacks.items[node].end;

	for (uint64_t i = 0; i < count; i++) {
		const uint64_t code = cursor__uleb(in);
		const uint64_t location = code ? code - 1 : (last_unseen += cursor__sleb(in));

		if (in->failed || location >= profile->locations.count)
			return FORMAT_MALFORMED;
		decoder->highest_stacked_location =
			MAX(decoder->highest_stacked_location, location);
		node = add_node(decoder, (struct profile_stack){ node, location, end });
	}
	vector_push(&decoder->stacks, node);
	return 0;
}

static int read_one(struct decoder *decoder, uint64_t section, struct cursor *in)
{
	if (section < SECTION_COUNT && schemas[section].fields)
		return read_record(decoder, section, in);
	switch (section) {
	case SECTION_LOCATIONS:
		return read_location(decoder, in);
	case SECTION_SYMBOLS:
		return read_text(decoder, &decoder->symbols, in);
	case SECTION_SOURCE_FILES:
		return read_text(decoder, &decoder->source_files, in);
	case SECTION_NAMES:
		return read_name(decoder, in);
	case SECTION_STACKS:
		return read_stack(decoder, in);
	case SECTION_NOTES:
		return read_text(decoder, NULL, in);
	default: /* From a later version. */
		cursor__seek(in, in->size);
		return 0;
	}
}

int decoder__read(struct decoder *decoder, struct cursor *chunk)
{
	while (cursor__left(chunk)) {
		uint64_t section;
		struct cursor body = next_section(chunk, &section);

		while (cursor__left(&body)) {
			const int error = read_one(decoder, section, &body);

			if (error)
				return error;
		}
		if (body.failed)
			return FORMAT_MALFORMED;
	}
	if (*decoder->profile->recording.event)
		decoder__imply_event(decoder);
	return tables__are_too_large(decoder->profile) ? FORMAT_TOO_LARGE : 0;
}
