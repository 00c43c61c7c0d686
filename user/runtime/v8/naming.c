#include "runtime/v8/naming.h"

#include <ctype.h>

#include "base/text.h"
#include "runtime/v8/deoptimization.h"
#include "runtime/v8/positions.h"
#include "runtime/v8/sources.h"

enum {
	MOST_BYTECODE_SIZES = 3 * 256
};

struct naming {
	const struct v8_layout *layout;
	const struct code_memory *memory;
	struct v8_description code;
	struct named_frames *named;
};

/* A module's name is a URL. */
static void add_path(struct buffer *out, const char *name)
{
	const bool is_url = text_starts_with(name, "file:///");

	for (name += is_url ? strlen("file://") : 0; *name && !(is_url && strchr("?#", *name));
	     name++) {
		const bool is_escape = is_url && *name == '%' && isxdigit((uint8_t)name[1]) &&
				       isxdigit((uint8_t)name[2]);

		buffer__add_number(
			out, is_escape ? strtol((char[]){ name[1], name[2], 0 }, NULL, 16) : *name,
			1);
		name += 2 * is_escape;
	}
}

static bool add_function(struct naming *naming, uint32_t number, uint32_t character)
{
	if (number >= naming->code.functions.count)
		return false;
	struct v8_function *function = &naming->code.functions.items[number];

	if (!function->script)
		return true;
	struct v8_script *script = &naming->code.scripts.items[function->script - 1];
	AUTO(buffer__free) struct buffer file = { 0 };

	add_path(&file, script->name.size ? buffer__string(&script->name) : "<anonymous>");
	const char *path = buffer__string(&file);

	named_frames__add(
		naming->named,
		function->name.size ? buffer__string(&function->name) : "(anonymous)", path,
		v8_script__line_at(script, naming->memory, path,
				   character == V8_PROLOGUE ? function->start : character));
	return true;
}

static struct cursor table(const struct naming *naming, enum v8_part_kind kind,
			   struct buffer *bytes)
{
	return v8_part__table(&naming->code.tables[kind], naming->memory, bytes);
}

static bool find_position(const struct naming *naming, const struct v8_part *positions,
			  int32_t offset, struct v8_position *position)
{
	AUTO(buffer__free) struct buffer bytes = { 0 };

	return v8_position_at(v8_part__table(positions, naming->memory, &bytes),
			      naming->layout->has_position_flags,
			      positions->count > V8_LONGEST_TABLE, offset, position);
}

static uint32_t character_of_bytecode(const struct naming *naming, const struct v8_part *positions,
				      int32_t offset)
{
	struct v8_position position;

	return offset >= -1 && positions->count &&
			       find_position(naming, positions, offset, &position)
		       ? position.character
		       : V8_NOWHERE;
}

static int32_t bytecode_of_baseline(const struct naming *naming, uint32_t offset)
{
	AUTO(buffer__free) struct buffer lengths = { 0 };
	AUTO(buffer__free) struct buffer bytecode = { 0 };
	const struct code_memory *memory = naming->memory;
	uint8_t sizes[MOST_BYTECODE_SIZES];
	const size_t count = MIN(naming->layout->bytecode_count, sizeof(sizes));

	if (!code_memory__read(memory, memory->bias + naming->layout->bytecode_sizes, sizes, count))
		return INT32_MIN;
	return v8_bytecode_at(table(naming, V8_BYTECODE_LENGTHS, &lengths),
			      table(naming, V8_BYTECODE, &bytecode), cursor__over(sizes, count),
			      offset);
}

static struct v8_safepoints safepoints_of(const struct naming *naming, struct buffer *bytes)
{
	return v8_safepoints__open(table(naming, V8_SAFEPOINTS, bytes),
				   naming->layout->safepoints_count,
				   naming->code.tier == V8_MAGLEV);
}

static bool add_translated(struct naming *naming, uint32_t offset)
{
	AUTO(buffer__free) struct buffer safepoints = { 0 };
	AUTO(buffer__free) struct buffer points = { 0 };
	AUTO(buffer__free) struct buffer translations = { 0 };
	const struct v8_deopt_data data = { safepoints_of(naming, &safepoints),
					    table(naming, V8_DEOPT_POINTS, &points),
					    table(naming, V8_TRANSLATIONS, &translations),
					    naming->code.tables[V8_FIRST_POINT].count };
	struct v8_inlined_stack stack;

	if (!v8_deopt_data__stack_at(&data, offset + 1, &stack))
		return false;
	for (size_t i = stack.depth; i--;) {
		const uint32_t number = i ? stack.frames[i].literal + 1 : 0;

		if (number >= naming->code.functions.count ||
		    !add_function(naming, number,
				  character_of_bytecode(
					  naming, &naming->code.functions.items[number].positions,
					  stack.frames[i].offset)))
			return false;
	}
	return true;
}

/* The offset of a frame that has made a call is one less than that of its return. */
static bool add_optimized(struct naming *naming, uint32_t offset)
{
	AUTO(buffer__free) struct buffer bytes = { 0 };
	const struct v8_part *positions = &naming->code.tables[V8_POSITIONS];
	struct v8_position position;

	if (naming->code.tables[V8_TRANSLATIONS].kind)
		return add_translated(naming, offset);
	if (!positions->count)
		return add_function(naming, 0, V8_NOWHERE);
	offset = v8_safepoints__original_return(safepoints_of(naming, &bytes), offset + 1) - 1;
	if (!find_position(naming, positions, (int32_t)offset, &position))
		return false;
	const struct cursor inlinings = table(naming, V8_INLININGS, &bytes);

	for (int depth = 0; position.inlining; depth++) {
		const uint32_t character = position.character;
		uint32_t function;

		if (depth == V8_DEEPEST_INLINING ||
		    !v8_position__leave_inlined(&position, inlinings, &function) ||
		    !add_function(naming, function, character))
			return false;
	}
	return add_function(naming, 0, position.character);
}

static bool add_unoptimized(struct naming *naming, int32_t offset)
{
	return add_function(
		naming, 0,
		character_of_bytecode(naming, &naming->code.tables[V8_POSITIONS], offset));
}

static bool add_functions(struct naming *naming, uint32_t offset)
{
	switch (naming->code.tier) {
	case V8_REGEXP:
		named_frames__add(naming->named, "(regular expression)", "", 0);
		return true;
	case V8_MAGLEV:
	case V8_TURBOFAN:
		return add_optimized(naming, offset);
	case V8_BASELINE:
		return add_unoptimized(naming, bytecode_of_baseline(naming, offset));
	case V8_INTERPRETED:
		return add_unoptimized(naming, (int32_t)offset);
	default:
		return add_function(naming, 0, V8_NOWHERE);
	}
}

bool v8_name(const struct runtime_file *file, const struct code_memory *memory, uint32_t position,
	     struct named_frames *named)
{
	struct naming naming = { (const struct v8_layout *)file->use.layout, memory,
				 .named = named };
	const bool is_named =
		v8_description__read(&naming.code, memory) && add_functions(&naming, position);

	v8_description__free(&naming.code);
	return is_named;
}
