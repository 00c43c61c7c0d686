/* A record is its size, its ref if it has one, a mask of the fields that are set, and those. */
#include "profile/schema.h"

uint64_t field__get(const struct field *field, const void *record)
{
	uint64_t value = 0;

	memcpy(&value, (const char *)record + field->offset, field->size);
	return value;
}

void field__set(const struct field *field, void *record, uint64_t value)
{
	memcpy((char *)record + field->offset, &value, field->size);
}

static const char *text_of(const struct field *field, const void *record)
{
	return *(const char *const *)((const char *)record + field->offset) ?: "";
}

void text__encode(const char *text, struct buffer *out)
{
	buffer__add(out, text, strnlen(text, MAX_TEXT_SIZE));
	buffer__add_number(out, 0, 1);
}

int text__decode(struct cursor *in, struct string_pool *strings, const char **text)
{
	const char *stored = cursor__string(in);

	if (in->failed)
		return FORMAT_MALFORMED;
	if (strlen(stored) > MAX_TEXT_SIZE)
		return FORMAT_TOO_LARGE;
	*text = string_pool__keep(strings, stored);
	return 0;
}

static bool is_set(const struct field *field, const void *record)
{
	if (field->type == FIELD_TEXT)
		return *text_of(field, record);
	if (field->type == FIELD_ARGUMENTS)
		return ((const struct profile_program *)record)->arguments_size;
	return field__get(field, record);
}

static void encode_change(uint64_t value, uint64_t *last, struct buffer *out)
{
	buffer__add_sleb(out, (int64_t)(value - *last));
	*last = value;
}

static void encode_field(const struct field *field, const void *record, uint64_t *last,
			 struct buffer *out)
{
	if (field->type == FIELD_TEXT) {
		text__encode(text_of(field, record), out);
	} else if (field->type == FIELD_ARGUMENTS) {
		const struct profile_program *program = record;
		const size_t size = MIN(program->arguments_size, MAX_ARGUMENTS_SIZE);

		buffer__add_uleb(out, size);
		buffer__add(out, program->arguments, size);
	} else {
		encode_change(MIN(field__get(field, record), field->most), last, out);
	}
}

void schema__encode(const struct schema *schema, struct field_history *history, profile_ref ref,
		    const void *record, struct buffer *out)
{
	AUTO(buffer__free) struct buffer body = { 0 };
	uint64_t mask = 0;

	buffer__room(&body, 256);
	if (schema->has_ref)
		encode_change(ref, &history->ref, &body);
	for (size_t i = 0; i < schema->field_count; i++)
		mask |= (uint64_t)is_set(&schema->fields[i], record) << i;
	buffer__add_uleb(&body, mask);
	for (size_t i = 0; i < schema->field_count; i++)
		if (mask >> i & 1)
			encode_field(&schema->fields[i], record, &history->values[i], &body);
	buffer__add_uleb(out, body.size);
	buffer__add(out, body.bytes, body.size);
}

static int decode_arguments(struct cursor *in, struct string_pool *strings,
			    struct profile_program *program)
{
	const struct cursor arguments = cursor__slice(in, cursor__uleb(in));

	if (arguments.size > MAX_ARGUMENTS_SIZE)
		return FORMAT_TOO_LARGE;
	program->arguments = string_pool__keep_bytes(strings, arguments.bytes, arguments.size);
	program->arguments_size = arguments.size;
	return 0;
}

static int decode_field(const struct field *field, bool present, uint64_t *last, struct cursor *in,
			struct string_pool *strings, union record *record)
{
	if (field->type == FIELD_TEXT || field->type == FIELD_ARGUMENTS) {
		const char **text = (const char **)((char *)record + field->offset);

		*text = string_pool__get(strings, 0);
		if (!present)
			return 0;
		return field->type == FIELD_TEXT ? text__decode(in, strings, text)
						 : decode_arguments(in, strings, &record->program);
	}
	if (!present)
		return 0;
	*last += cursor__sleb(in);
	if (*last > field->most && field->type != FIELD_CHOICE)
		return FORMAT_MALFORMED;
	field__set(field, record, *last > field->most ? field->unknown : *last);
	return 0;
}

int schema__decode(const struct schema *schema, struct field_history *history, struct cursor *in,
		   struct string_pool *strings, union record *record)
{
	struct cursor body = cursor__slice(in, cursor__uleb(in));

	if (schema->has_ref)
		history->ref += cursor__sleb(&body);
	const uint64_t mask = cursor__uleb(&body);

	memset(record, 0, sizeof(*record));
	for (size_t i = 0; i < schema->field_count; i++) {
		const int error = decode_field(&schema->fields[i], mask >> i & 1,
					       &history->values[i], &body, strings, record);

		if (error)
			return error;
	}
	return body.failed ? FORMAT_MALFORMED : 0;
}
