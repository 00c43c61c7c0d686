#include "runtime/v8/description.h"

enum {
	MOST_PIECES = 1024
};

static bool is_text(const struct v8_part *part)
{
	return part->kind == V8_NAME || part->kind == V8_FILE || part->kind == V8_EXCERPT;
}

static bool add_to_script(struct v8_script *script, const struct code_memory *memory,
			  const struct v8_part *part, uint64_t text)
{
	if (part->kind == V8_FIRST_LINE) {
		script->first_line = (int32_t)part->count;
	} else if (part->kind == V8_SOURCE) {
		/* One that is still in pieces counts as empty. */
		script->source =
			script->source.kind ? (struct v8_part){ .kind = V8_SOURCE } : *part;
	} else if (part->kind == V8_EXCERPT) {
		script->excerpt = *part;
		script->excerpt_address = text;
	} else {
		return part->kind == V8_FILE &&
		       code_memory__text(memory, text, part->count, part->width, &script->name);
	}
	return true;
}

/* `text` is the address that follows the part. */
static bool add_part(struct v8_description *description, const struct code_memory *memory,
		     const struct v8_part *part, uint64_t text)
{
	struct v8_function *function =
		description->functions.count ? vector_last(&description->functions) : NULL;

	if (part->kind == V8_TIER) {
		description->tier = part->count;
	} else if (part->kind < ARRAY_SIZE(description->tables)) {
		description->tables[part->kind] = *part;
	} else if (part->kind == V8_FUNCTION || part->kind == V8_BUILTIN) {
		vector_push(&description->functions,
			    (struct v8_function){ .start = part->count,
						  .script = part->kind == V8_FUNCTION
								    ? description->scripts.count
								    : 0 });
	} else if (function && part->kind == V8_OWN_POSITIONS) {
		function->positions = *part;
	} else if (function && part->kind == V8_NAME) {
		return code_memory__text(memory, text, part->count, part->width, &function->name);
	} else if (function && part->kind == V8_SCRIPT) {
		vector_push(&description->scripts,
			    (struct v8_script){ .object = part->value, .id = part->count });
		function->script = description->scripts.count;
	} else {
		return description->scripts.count &&
		       add_to_script(vector_last(&description->scripts), memory, part, text);
	}
	return true;
}

bool v8_description__read(struct v8_description *description, const struct code_memory *memory)
{
	struct v8_part part;

	for (uint64_t offset = 0;
	     offset < MOST_PIECES * MAX_CODE_PIECE &&
	     code_memory__read(memory, memory->object + offset, &part, sizeof(part));) {
		const uint64_t size = is_text(&part) ? (uint64_t)part.count * part.width : 0;

		if (part.kind == V8_END && !part.count)
			return true;
		if (part.kind == V8_END) {
			offset = roundup(offset + 1, MAX_CODE_PIECE);
			continue;
		}
		offset += sizeof(part);
		if (size > MAX_CODE_PIECE ||
		    (part.kind >= V8_SOURCE && part.width != 1 && part.width != 2) ||
		    !add_part(description, memory, &part, memory->object + offset))
			return false;
		offset += roundup(size, sizeof(uint64_t));
	}
	return false;
}

void v8_description__free(struct v8_description *description)
{
	vector_for_each(function, &description->functions)
		buffer__free(&function->name);
	vector_for_each(script, &description->scripts)
		buffer__free(&script->name);
	vector_free(&description->functions);
	vector_free(&description->scripts);
}

struct cursor v8_part__table(const struct v8_part *table, const struct code_memory *memory,
			     struct buffer *bytes)
{
	const size_t size = MIN(table->count, V8_LONGEST_TABLE);
	uint8_t *room = buffer__room(bytes, size + 1);

	return code_memory__read(memory, table->value, room, size)
		       ? cursor__over(room, size)
		       : (struct cursor){ .failed = true };
}
