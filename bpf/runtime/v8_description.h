/* Describing V8's code, which is done in `piece_bytes` and sent in pieces. */
#pragma once

#include "bpf/runtime/v8_state.h"

/* No process has memory there. */
#define V8_DESCRIPTION_ADDRESS (1ULL << 62)

enum {
	V8_LONGEST_TEXT = 4096, /* In bytes. A source that fits is sent whole. */
	V8_LONGEST_NAME = 512,
	V8_EXCERPT_LENGTH = 64,
	V8_PART_WORDS = sizeof(struct v8_part) / 8,
	V8_MOST_WORDS = (MAX_CODE_PIECE - V8_LONGEST_TEXT) / 8 - V8_PART_WORDS,
	V8_WORDS_FOR_FUNCTIONS = V8_MOST_WORDS / 2,
	V8_WORDS_FOR_SOURCES = 256,
	V8_SAFEPOINTS_HEADER = 16, /* At most. */
	V8_KIND_SHIFT = 56,
	V8_FUNCTION_DATA = 8, /* In a SharedFunctionInfo, and in what may wrap its bytecode. */
	/* In DeoptimizationData. */
	V8_DATA_TRANSLATIONS = 16,
	V8_DATA_INLINED_COUNT = 28,
	/* There too, but from `data_id`. */
	V8_DATA_SHARED = 8,
	V8_DATA_INLININGS = 16,
	V8_DATA_EXITS = 28,
	V8_DATA_EAGER_COUNT = 36,
	V8_DATA_LAZY_COUNT = 44,
	V8_DATA_POINTS = 48,
	/* In a ScopeInfo. */
	V8_SCOPE_VARIABLE_COUNT = 28,
	V8_SCOPE_BYTES = 40,
	V8_MOST_LISTED_NAMES = 74,
	V8_SCOPE_TYPE_MASK = 15,
	V8_CLASS_VARIABLE_BIT = 10,
	V8_NAME_BITS = 0x3000,
	V8_INFERRED_NAME_BIT = 14,
};

/* Not static, so that it is verified once. `kind` may have a width in its upper half. */
__noinline int v8_add_part(struct workspace *space, uint32_t kind, uint32_t count, uint64_t value)
{
	if (!space)
		return 0;
	struct v8_walk *state = v8_state(space);
	uint64_t *part = space->piece_bytes + at_most(state->words, V8_MOST_WORDS);

	part[0] = (uint64_t)count << 32 | kind;
	part[1] = value;
	state->words += V8_PART_WORDS;
	return 0;
}

__noinline int v8_add_table(struct workspace *space, uint32_t kind, uint32_t size, uint64_t address)
{
	if (!space)
		return 0;
	struct v8_walk *state = v8_state(space);
	const uint64_t index = at_most(state->table_count++, V8_TABLES - 1);

	state->tables[index].address = address;
	state->tables[index].size = at_most(size, V8_LONGEST_TABLE);
	return v8_add_part(space, kind, size, address);
}

__noinline int v8_push_text(struct workspace *space, uint64_t kind, uint64_t string)
{
	if (!space || !v8_is_pointer(string))
		return 0;
	struct v8_walk *state = v8_state(space);

	space->is_all_sent &= state->text_count < V8_PENDING_TEXTS;
	state->texts[at_most(state->text_count++, V8_PENDING_TEXTS - 1)] =
		kind << V8_KIND_SHIFT | string;
	return 0;
}

/* V8 makes some tables only when it needs them. */
static __always_inline void v8_add_bytes(const struct runtime_walk *walk, uint32_t kind,
					 uint64_t array)
{
	if (v8_is_pointer(array))
		v8_add_table(walk->space, kind, v8_length(walk, array), array - 1 + V8_ARRAY_DATA);
}

static __noinline void v8_describe_bytecode(const struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	const struct v8_layout *layout = v8_layout(space);
	struct v8_walk *state = v8_state(space);

	walk__read_object(walk, state->frame.bytecode - 1, layout->bytecode_data);
	if (v8_type(walk, object__u64(space, 0)) != layout->bytecode_type)
		return;
	v8_add_bytes(walk, V8_POSITIONS, object__u64(space, layout->bytecode_positions));
	if (state->tier != V8_BASELINE)
		return;
	v8_add_table(space, V8_BYTECODE, object__u32(space, V8_ARRAY_LENGTH),
		     state->frame.bytecode - 1 + layout->bytecode_data);
	v8_add_bytes(walk, V8_BYTECODE_LENGTHS, state->code_table);
}

/* Its DeoptimizationData must be the latest object. */
static __always_inline uint64_t v8_shared_of_optimized(const struct runtime_walk *walk)
{
	const struct v8_layout *layout = v8_layout(walk->space);
	const uint64_t shared = object__u64(walk->space, layout->data_id + V8_DATA_SHARED);

	return layout->has_wrapped_shared ? v8_field(walk, shared, sizeof(uint64_t)) : shared;
}

static __noinline void v8_describe_optimized(const struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	const struct v8_layout *layout = v8_layout(space);
	struct v8_walk *state = v8_state(space);

	state->shared = v8_shared_of_optimized(walk);
	state->inlined_left = object__u32(space, V8_DATA_INLINED_COUNT);
	state->next_inlined = object__u64(space, layout->data_literals) - 1 + V8_ARRAY_DATA;
	state->has_translations = layout->uses_translations && state->tier == V8_MAGLEV;
	if (state->has_translations) {
		const uint32_t first = object__u32(space, layout->data_id + V8_DATA_EAGER_COUNT);

		v8_add_part(space, V8_FIRST_POINT, first, 0);
		v8_add_table(space, V8_DEOPT_POINTS,
			     object__u32(space, layout->data_id + V8_DATA_LAZY_COUNT) *
				     V8_POINT_BYTES,
			     state->code_data - 1 + layout->data_id + V8_DATA_POINTS +
				     first * V8_POINT_BYTES);
		v8_add_bytes(walk, V8_TRANSLATIONS, object__u64(space, V8_DATA_TRANSLATIONS));
	} else {
		v8_add_bytes(walk, V8_POSITIONS, state->code_table);
		v8_add_bytes(walk, V8_INLININGS,
			     object__u64(space, layout->data_id + V8_DATA_INLININGS));
	}
	if (!state->has_safepoints && !state->has_translations)
		return;
	/* They follow the instructions. After their count come the sizes of an entry's fields. */
	const uint64_t header =
		walk__word(walk, state->code_start + state->code_size + layout->safepoints_count);
	const uint32_t entry = (header >> 33 & 7) + 2 * (header >> 36 & 7) + (header >> 39 & 7) +
			       (state->tier == V8_MAGLEV);

	v8_add_table(space, V8_SAFEPOINTS, V8_SAFEPOINTS_HEADER + (uint32_t)header * entry,
		     state->code_start + state->code_size);
}

static __always_inline enum v8_step v8_describe_tables(const struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	struct v8_walk *state = v8_state(space);

	state->words = state->text_count = state->table_count = state->inlined_left = 0;
	state->described_script = state->slice_length = state->has_translations = 0;
	state->piece_address = V8_DESCRIPTION_ADDRESS;
	v8_add_part(space, V8_TIER, state->tier, 0);
	if (state->tier == V8_REGEXP)
		return V8_DESCRIBE_TEXT;
	if (state->tier >= V8_MAGLEV)
		v8_describe_optimized(walk);
	else if (state->tier != V8_NO_POSITION)
		v8_describe_bytecode(walk);
	return V8_DESCRIBE_FUNCTION;
}

/* The names follow a scope's variables, and each is there only if a flag says so. */
static __noinline void v8_describe_scope(const struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	const struct v8_layout *layout = v8_layout(space);
	struct v8_walk *state = v8_state(space);
	const uint32_t flags = object__u32(space, layout->scope_flags);
	const uint64_t count = object__u32(space, V8_SCOPE_VARIABLE_COUNT);

	state->scope += layout->scope_variables +
			8 * (count + (count <= V8_MOST_LISTED_NAMES ? count : 1) +
			     ((flags & V8_SCOPE_TYPE_MASK) == layout->module_scope_type) +
			     (flags >> V8_CLASS_VARIABLE_BIT & 1));
	uint64_t name = flags & V8_NAME_BITS ? v8_field(walk, state->scope, 0) : 0;

	state->scope += flags & V8_NAME_BITS ? 16 : 0;
	if (flags >> V8_INFERRED_NAME_BIT & 1) {
		if (!v8_is_pointer(name) || !v8_length(walk, name))
			name = v8_field(walk, state->scope, 0);
		state->scope += 8;
	}
	v8_push_text(space, V8_NAME, name);
	v8_add_part(space, V8_FUNCTION,
		    layout->scope_start ? object__u32(space, layout->scope_start)
					: v8_field(walk, state->scope, 0) >> 32,
		    0);
}

/* Baseline code takes the place of a function's bytecode, and points to it. */
static __always_inline void v8_describe_own_positions(const struct runtime_walk *walk)
{
	const struct v8_layout *layout = v8_layout(walk->space);
	uint64_t data = v8_field(walk, v8_state(walk->space)->shared, V8_FUNCTION_DATA);

	if (v8_type(walk, v8_field(walk, data, 0)) != layout->bytecode_type)
		data = v8_field(walk, data, V8_FUNCTION_DATA);
	if (v8_type(walk, v8_field(walk, data, 0)) == layout->bytecode_type)
		v8_add_bytes(walk, V8_OWN_POSITIONS,
			     v8_field(walk, data, layout->bytecode_positions));
}

static __noinline enum v8_step v8_describe_function(const struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	struct v8_walk *state = v8_state(space);

	if (!v8_read_shared(walk)) {
		space->is_all_sent &= state->is_builtin;
		v8_add_part(space, V8_BUILTIN, 0, 0);
		return V8_DESCRIBE_TEXT;
	}
	space->is_all_sent &= walk__read_object(walk, state->scope - 1, V8_SCOPE_BYTES);
	/* A function that has lost its bytecode may have only a name. */
	if (v8_type(walk, object__u64(space, 0)) < V8_STRING_TYPES) {
		v8_push_text(space, V8_NAME, state->scope);
		v8_add_part(space, V8_FUNCTION, UINT32_MAX, 0);
	} else {
		v8_describe_scope(walk);
	}
	if (state->has_translations)
		v8_describe_own_positions(walk);
	if (state->script == state->described_script)
		return V8_DESCRIBE_TEXT;
	state->described_script = state->script;
	walk__read_object(walk, state->script - 1, V8_SCRIPT_FIRST_LINE + sizeof(uint32_t));
	v8_add_part(space, V8_SCRIPT, state->script_id, state->script);
	v8_add_part(space, V8_FIRST_LINE, object__u32(space, V8_SCRIPT_FIRST_LINE), 0);
	v8_push_text(space, V8_FILE, object__u64(space, V8_SCRIPT_NAME));
	v8_push_text(space, V8_SOURCE, object__u64(space, V8_SCRIPT_SOURCE));
	return V8_DESCRIBE_TEXT;
}

/* Of the latest part, whose characters are at that address. */
static __always_inline bool v8_add_characters(const struct runtime_walk *walk, uint64_t address,
					      uint64_t size)
{
	struct workspace *space = walk->space;
	struct v8_walk *state = v8_state(space);
	uint64_t *to = space->piece_bytes + at_most(state->words, V8_MOST_WORDS);

	state->words += (size + 7) / 8;
	return !read_user(to, at_most(size, V8_LONGEST_TEXT), address, walk->remote);
}

/* The string's length is `slice_length`. Node's own sources are in its file, so need no excerpt. */
static __noinline void v8_add_text(const struct runtime_walk *walk, uint32_t kind, uint32_t width,
				   uint64_t address)
{
	struct workspace *space = walk->space;
	struct v8_walk *state = v8_state(space);
	uint32_t count = state->slice_length, start = 0;

	if (kind == V8_SOURCE) {
		v8_add_part(space, width << 16 | V8_SOURCE, count, address);
		if (address - space->bias < space->use.end)
			return;
		if (count > V8_LONGEST_TEXT / width || state->words > V8_WORDS_FOR_SOURCES) {
			start = count / 2;
			count = at_most(count - start, V8_EXCERPT_LENGTH);
		}
		kind = V8_EXCERPT;
	} else {
		count = at_most(count, V8_LONGEST_NAME);
	}
	v8_add_part(space, width << 16 | kind, count, start);
	space->is_all_sent &= v8_add_characters(walk, address + start * width, count * width);
}

/* Takes the next string apart, or adds it if it has its own characters. */
static __noinline void v8_take_text(const struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	struct v8_walk *state = v8_state(space);
	const uint64_t text = state->texts[at_most(--state->text_count, V8_PENDING_TEXTS - 1)];
	const uint64_t string = (text << 8 >> 8) - 1;

	/* A short string may end its page. */
	if (!walk__read_object(walk, string, V8_STRING_SECOND + 8))
		space->is_all_sent &= walk__read_object(walk, string, V8_STRING_SECOND);
	const uint32_t type = v8_type(walk, object__u64(space, 0)), shape = type & V8_SHAPE_MASK;
	const uint32_t width = type & V8_ONE_BYTE ? 1 : 2;

	if (type >= V8_STRING_TYPES || !object__u32(space, V8_STRING_LENGTH))
		return;
	if (!state->slice_length) {
		state->slice_length = object__u32(space, V8_STRING_LENGTH);
		state->slice_start =
			shape == V8_SLICED ? object__u32(space, V8_STRING_SECOND + 4) : 0;
	}
	if (shape == V8_JOINED) {
		state->slice_length = 0;
		v8_push_text(space, text >> V8_KIND_SHIFT, object__u64(space, V8_STRING_SECOND));
	}
	if (shape != V8_FLAT && shape != V8_EXTERNAL) {
		v8_push_text(space, text >> V8_KIND_SHIFT, object__u64(space, V8_STRING_DATA));
		return;
	}
	if (!(type & V8_UNCACHED))
		v8_add_text(walk, text >> V8_KIND_SHIFT, width,
			    state->slice_start * width +
				    (shape == V8_FLAT ? string + V8_STRING_DATA
						      : object__u64(space, V8_STRING_SECOND)));
	state->slice_length = 0;
}

/* A description that lacks anything is not sent, since the first to arrive is the one that counts.
 */
static __always_inline enum v8_step v8_describe_text(const struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	struct v8_walk *state = v8_state(space);

	if (!space->is_all_sent || state->words > V8_MOST_WORDS)
		return state->step_after;
	if (state->text_count) {
		v8_take_text(walk);
		return V8_DESCRIBE_TEXT;
	}
	if (state->inlined_left && !state->table_count && state->words < V8_WORDS_FOR_FUNCTIONS) {
		/* Without the bit that makes a pointer weak. */
		state->shared = walk__word(walk, state->next_inlined) & ~2ULL;
		state->next_inlined += 8;
		state->inlined_left--;
		return V8_DESCRIBE_FUNCTION;
	}
	v8_add_part(space, V8_END, !!state->inlined_left, 0);
	space->piece.object = V8_DESCRIPTION_ADDRESS;
	space->piece.address = state->piece_address;
	space->piece.size = state->words * 8;
	send_piece(space, true);
	state->piece_address += MAX_CODE_PIECE;
	state->words = 0;
	return V8_SEND_TABLES;
}

static __noinline enum v8_step v8_send_tables(const struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	struct v8_walk *state = v8_state(space);

	if (!state->table_count) {
		if (state->inlined_left)
			return V8_DESCRIBE_TEXT;
		code__sent(space);
		return state->step_after;
	}
	typeof(&state->tables[0]) table =
		&state->tables[at_most(state->table_count - 1, V8_TABLES - 1)];

	if (table->size)
		code__send(walk, table->address, table->size);
	state->table_count -= table->size <= MAX_CODE_PIECE;
	table->address += MAX_CODE_PIECE;
	table->size -= MAX_CODE_PIECE;
	return V8_SEND_TABLES;
}
