/* V8's walker is one loop of small steps, as nested ones would not fit BPF's stack. */
#pragma once

#include "bpf/runtime_walk.h"

enum v8_step {
	V8_FIND_ISOLATE,
	V8_READ_FRAME,
	V8_SEEK_CODE,
	V8_TRY_CODE,
	V8_TAKE_CODE,
	V8_TAKE_FUNCTION,
	V8_LEAVE_FRAME,
	V8_DESCRIBE_TABLES,
	V8_DESCRIBE_FUNCTION,
	V8_DESCRIBE_TEXT,
	V8_SEND_TABLES,
	V8_STOP,
};

/* What `pc` has to do with the frame at `fp`. */
enum v8_pc_kind {
	V8_RETURNS_THERE,
	V8_SAMPLED, /* Its code may have no frame yet, or none any more. */
	V8_GUESSED, /* Where such code would return to. */
};

enum {
	V8_TABLES = 4,
	V8_PENDING_TEXTS = 16,
	V8_ARRAY_LENGTH = 12, /* A small integer is the upper half of a word. */
	V8_ARRAY_DATA = 16,
	V8_DEBUG_INFO_SCRIPT = 24,
};

struct v8_walk {
	uint8_t step, step_after; /* The second follows a description. */
	uint8_t pc_kind, tier;
	bool is_cell_cached, has_safepoints, has_translations, is_builtin;
	uint32_t tries;
	uint64_t modules, builtins, outermost_fp;
	uint64_t fp, pc;
	struct {
		uint64_t offset, bytecode, argument_count, function;
		uint64_t marker; /* A frame's type, or else a function's context. */
		uint64_t caller_fp, caller_pc;
	} frame;
	uint64_t cell, lowest_cell; /* A word that may lead from machine code to its Code. */
	uint64_t code_start, code_data, code_table;
	uint32_t code_size, shared_id;
	uint64_t shared, scope, script, script_map;
	uint32_t script_id, inlined_left;

	uint64_t next_inlined, described_script, piece_address;
	uint32_t words, text_count; /* Of the description, and of `texts`. */
	uint32_t slice_start, slice_length;
	uint64_t texts[V8_PENDING_TEXTS]; /* Strings, each with a kind of part in its top byte. */
	uint32_t table_count;
	struct {
		uint64_t address, size;
	} tables[V8_TABLES];
};

static __always_inline const struct v8_layout *v8_layout(const struct workspace *space)
{
	return (const struct v8_layout *)space->use.layout;
}

static __always_inline struct v8_walk *v8_state(struct workspace *space)
{
	_Static_assert(sizeof(struct v8_walk) <= sizeof(space->state), "it must fit");
	return (struct v8_walk *)space->state;
}

static __always_inline bool v8_is_pointer(uint64_t word)
{
	return (word & 0xffff000000000007) == 1;
}

static __always_inline uint64_t v8_field(const struct runtime_walk *walk, uint64_t object,
					 uint32_t offset)
{
	return walk__word(walk, object - 1 + offset);
}

static __always_inline uint32_t v8_length(const struct runtime_walk *walk, uint64_t array)
{
	return v8_field(walk, array, V8_ARRAY_LENGTH - 4) >> 32;
}

/* An object that a collection has just copied has its new address in place of its map. */
static __noinline uint32_t v8_type(const struct runtime_walk *walk, uint64_t map)
{
	if (map % 2 == 0)
		map = walk__word(walk, map);
	return (uint16_t)(v8_field(walk, map, V8_MAP_TYPE - 4) >> 32);
}

/* Reads `shared`, a SharedFunctionInfo. False if that fails, or if it `is_builtin`. */
static __noinline bool v8_read_shared(const struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	const struct v8_layout *layout = v8_layout(space);
	struct v8_walk *state = v8_state(space);

	if (!walk__read_object(walk, state->shared - 1, layout->shared_id + sizeof(uint32_t)))
		return state->is_builtin = false;
	state->scope = object__u64(space, layout->shared_scope);
	state->shared_id = object__u32(space, layout->shared_id);
	if (state->script == object__u64(space, layout->shared_script))
		return state->script_id;
	state->script = object__u64(space, layout->shared_script);
	state->script_id = 0;
	state->is_builtin =
		walk__read_object(walk, state->script - 1, V8_SCRIPT_ID + sizeof(uint32_t));
	if (!state->is_builtin)
		return false;
	if (object__u64(space, 0) != state->script_map &&
	    v8_type(walk, object__u64(space, 0)) != layout->script_type) {
		/* In V8 11, what a debugger or a coverage tool notes comes between the two. */
		state->script = object__u64(space, V8_DEBUG_INFO_SCRIPT);
		if (!v8_is_pointer(state->script) ||
		    !walk__read_object(walk, state->script - 1, V8_SCRIPT_ID + sizeof(uint32_t)) ||
		    v8_type(walk, object__u64(space, 0)) != layout->script_type)
			return false;
	}
	state->is_builtin = false;
	state->script_map = object__u64(space, 0);
	state->script_id = object__u32(space, V8_SCRIPT_ID);
	return state->script_id;
}
