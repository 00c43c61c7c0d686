/* Following V8's frames, and finding the code that each is running. */
#pragma once

#include "bpf/runtime/v8_description.h"

#define V8_ADDRESS_MASK ((1ULL << 48) - 1) /* arm64 may sign return addresses. */

enum {
	V8_MOST_STEPS = 1 << 14,
	V8_MODULE_WORDS = 16,
	V8_ISOLATE_SELF = 8,
	V8_ISOLATE_STACK_LIMIT = 16,
	V8_BEYOND_STACK_LIMIT = 128 << 10, /* C++ may go so far. */
	V8_ENTRY_MARKER = 2,
	V8_CONSTRUCT_ENTRY_MARKER = 4,
	V8_BUILTINS_REACH = 4 << 20,
	V8_CODE_ALIGNMENT = 32,
	V8_CODE_START = 40,
	V8_CODE_BYTES = 64,
	V8_CODE_KIND_MASK = 15,
	V8_LONGEST_CODE = 1 << 20,
	V8_SEARCH_BLOCK = 1024,
	V8_KNOWN_CELLS = 1 << 13,
	V8_STACK_REACH = 1 << 24,
};

/* For a pc, the cell that was found last time. It is checked as any other is. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, V8_KNOWN_CELLS);
	__type(key, uint32_t);
	__type(value, uint64_t);
} v8_cells SEC(".maps");

static __always_inline uint64_t v8_register(const struct workspace *space, uint32_t number)
{
	return space->registers[number & (RECORD_REGISTERS - 1)];
}

static __always_inline uint64_t v8_sp(const struct workspace *space)
{
	return v8_register(space, v8_layout(space)->sp_register);
}

/* V8 may map its builtins a second time, near its generated code. */
static __always_inline bool v8_may_be_generated(struct workspace *space, uint64_t pc)
{
	const struct v8_walk *state = v8_state(space);

	return pc && pc - space->bias >= space->use.end &&
	       pc - state->builtins + V8_BUILTINS_REACH > 2 * V8_BUILTINS_REACH;
}

/* Of the latest code. */
static __noinline enum v8_step v8_add_frame(const struct runtime_walk *walk, uint32_t position,
					    uint64_t anchor, enum v8_step after)
{
	struct workspace *space = walk->space;
	struct v8_walk *state = v8_state(space);

	code__stamp(space, state->tier);
	const bool is_new = code__is_new(space);

	if (!walk__add_frame(space, position))
		return V8_STOP;
	walk__anchor(space, anchor_at(anchor));
	state->step_after = after;
	return is_new && space->sent_bytes < MOST_SENT_BYTES ? V8_DESCRIBE_TABLES : after;
}

static __always_inline enum v8_step v8_add_regexp(const struct runtime_walk *walk, uint64_t fp,
						  enum v8_step after)
{
	v8_state(walk->space)->tier = V8_REGEXP;
	code__begin(walk->space, 0);
	return v8_add_frame(walk, 0, fp, after);
}

/* C++ need not keep frame pointers, so V8 notes where it left its own frames, in one of two ways.
 */
static __noinline bool v8_resume(const struct runtime_walk *walk, uint64_t exit_fp,
				 uint64_t fast_fp, uint64_t fast_pc)
{
	struct v8_walk *state = v8_state(walk->space);
	const bool is_fast = fast_fp - 1 < exit_fp - 1;

	if (!exit_fp && !fast_fp)
		return false;
	state->fp = is_fast ? fast_fp : exit_fp;
	state->pc = is_fast ? fast_pc - 1 : 0;
	state->pc_kind = V8_RETURNS_THERE;
	return true;
}

/* The isolate must be the latest object. */
static __always_inline enum v8_step v8_begin(const struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	const struct v8_layout *layout = v8_layout(space);
	struct v8_walk *state = v8_state(space);

	state->builtins = object__u64(space, layout->isolate_builtins);
	state->outermost_fp = object__u64(space, layout->isolate_entry);
	if (!state->outermost_fp) {
		space->outcome = WALK_WHOLE;
		return V8_STOP;
	}
	/* A thread that helps the collector has the isolate too, but not its stack. */
	if (v8_sp(space) > state->outermost_fp ||
	    v8_sp(space) + V8_BEYOND_STACK_LIMIT < object__u64(space, V8_ISOLATE_STACK_LIMIT))
		return V8_STOP;
	space->outcome = WALK_BROKEN;
	const uint64_t fp = v8_register(space, layout->fp_register);

	if (!v8_resume(walk, object__u64(space, layout->isolate_exit),
		       object__u64(space, layout->isolate_fast_fp),
		       object__u64(space, layout->isolate_fast_pc)) ||
	    state->fp < v8_sp(space)) {
		state->fp = fp;
		state->pc = space->pc;
		state->pc_kind = V8_SAMPLED;
		return V8_READ_FRAME;
	}
	/* A regular expression's code is called as C is. */
	if (v8_may_be_generated(space, space->pc) && fp < state->fp && fp > v8_sp(space) &&
	    walk__word(walk, fp - 8) == layout->regexp_marker)
		return v8_add_regexp(walk, fp, V8_READ_FRAME);
	return V8_READ_FRAME;
}

/*
 * An isolate is known by its pointer to itself. So it is enough to try the first few blocks of
 * thread-local storage, whichever is the runtime's and whatever C library lists them.
 */
static __noinline enum v8_step v8_find_isolate(const struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	const struct v8_layout *layout = v8_layout(space);
	struct v8_walk *state = v8_state(space);

	if (state->tries) {
		const uint32_t module = (state->tries - 1) / layout->storage_words;
		const uint32_t word = (state->tries - 1) % layout->storage_words;

		/* musl's list on arm64 is just below the thread pointer. */
		if (!state->modules)
			state->modules =
				walk__word(walk, space->thread_pointer + layout->thread_modules)
					?: walk__word(walk, space->thread_pointer - 8);
		space->hint = 0;
		if (module >= V8_MODULE_WORDS)
			return V8_STOP;
		const uint64_t block = walk__word(walk, state->modules + 8 + module * 8);

		if (block + 1 > 1)
			space->hint = block + layout->storage_isolate + word * 8;
		else
			state->tries += layout->storage_words - 1;
	}
	state->tries++;
	const uint64_t isolate = space->hint ? walk__word(walk, space->hint) : 0;

	if (!isolate || isolate % 8 ||
	    !walk__read_object(walk, isolate, layout->isolate_entry + 8) ||
	    object__u64(space, V8_ISOLATE_SELF) != isolate)
		return V8_FIND_ISOLATE;
	return v8_begin(walk);
}

/* The sampled code has no frame of its own, so `fp` is that of what it returns to. */
static __noinline void v8_guess_caller(const struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	struct v8_walk *state = v8_state(space);
	const uint16_t link = v8_layout(space)->link_register;
	uint64_t pc = link ? v8_register(space, link) : walk__word(walk, v8_sp(space));

	if (pc == state->fp)
		pc = walk__word(walk, v8_sp(space) + 8);
	pc &= V8_ADDRESS_MASK;
	/* Values are turned away, as a search for their code would be long. */
	if (!(uint32_t)pc || pc - v8_sp(space) < V8_STACK_REACH ||
	    (v8_is_pointer(pc) && v8_is_pointer(v8_field(walk, pc, 0))))
		pc = 0;
	state->pc = pc - !!pc;
	state->pc_kind = V8_GUESSED;
}

static __always_inline uint64_t *v8_known_cell(struct workspace *space)
{
	const uint32_t index = mix(space->process, v8_state(space)->pc / V8_CODE_ALIGNMENT) >> 32 &
			       (V8_KNOWN_CELLS - 1);

	return bpf_map_lookup_elem(&v8_cells, &index);
}

/* For a pc that is in no generated function. */
static __always_inline enum v8_step v8_without_code(const struct runtime_walk *walk)
{
	struct v8_walk *state = v8_state(walk->space);

	if (state->frame.marker % 2 == 0)
		return V8_LEAVE_FRAME;
	if (state->pc_kind != V8_SAMPLED)
		return V8_TAKE_FUNCTION;
	v8_guess_caller(walk);
	return V8_READ_FRAME;
}

static __noinline enum v8_step v8_read_frame(const struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	struct v8_walk *state = v8_state(space);
	const uint64_t size = state->fp - v8_sp(space);

	if ((int64_t)size < 0 || read_user(&state->frame, sizeof(state->frame),
					   state->fp + 16 - sizeof(state->frame), walk->remote))
		return V8_STOP;
	/* A frame that is being built has rubbish in the rest of its slots. */
	if (size < 40)
		state->frame.bytecode = 0;
	if (size < 16)
		state->frame.marker = state->frame.function = 0;
	state->tier = V8_NO_POSITION;
	if (state->frame.marker == v8_layout(space)->regexp_marker)
		return v8_add_regexp(walk, state->fp, V8_LEAVE_FRAME);
	if (!v8_may_be_generated(space, state->pc) ||
	    (state->frame.marker % 2 == 0 && state->pc_kind != V8_SAMPLED))
		return v8_without_code(walk);
	const uint64_t *known = v8_known_cell(space);

	state->cell = known ? *known : 0;
	state->is_cell_cached = true;
	/* With a marker, this is more likely to be WebAssembly, which has no Code. */
	state->lowest_cell = state->pc - (state->frame.marker % 2 ? V8_LONGEST_CODE : 4096);
	return V8_TRY_CODE;
}

/* Moves `cell` down to a pointer in the block that has been read, or else out of that block. */
__noinline int v8_seek_in_block(struct workspace *space)
{
	if (!space)
		return false;
	struct v8_walk *state = v8_state(space);

	for (int i = 0; i < V8_SEARCH_BLOCK / V8_CODE_ALIGNMENT; i++) {
		const uint64_t offset = state->cell & (V8_SEARCH_BLOCK - 8);

		if (v8_is_pointer(space->piece_bytes[offset / 8]))
			return true;
		state->cell -= V8_CODE_ALIGNMENT;
		if (offset < V8_CODE_ALIGNMENT)
			break;
	}
	return false;
}

/*
 * A function's own Code is not enough: a frame may run older code, or some made for a loop. But
 * every run of machine code has a header, which points to its Code, so the search goes back to
 * that.
 */
static __noinline enum v8_step v8_seek_code(const struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	struct v8_walk *state = v8_state(space);

	if (state->cell >= state->lowest_cell &&
	    !read_user(space->piece_bytes, V8_SEARCH_BLOCK, state->cell & -V8_SEARCH_BLOCK,
		       walk->remote))
		return v8_seek_in_block(space) ? V8_TRY_CODE : V8_SEEK_CODE;
	/* A collection has moved it, and what was inlined there cannot be told. */
	if (state->pc_kind == V8_RETURNS_THERE && v8_is_pointer(state->frame.marker) &&
	    v8_is_pointer(state->frame.function))
		return V8_STOP;
	return v8_without_code(walk);
}

static __noinline enum v8_step v8_try_code(const struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	const struct v8_layout *layout = v8_layout(space);
	struct v8_walk *state = v8_state(space);
	const uint64_t code = state->pc - state->cell < V8_LONGEST_CODE + V8_SEARCH_BLOCK
				      ? walk__word(walk, state->cell)
				      : 0;

	state->code_start = state->cell - 8 + layout->stream_bytes;
	if (!v8_is_pointer(code) || !walk__read_object(walk, code - 1, V8_CODE_BYTES) ||
	    object__u64(space, V8_CODE_START) != state->code_start ||
	    state->pc - state->code_start >= object__u32(space, layout->code_size)) {
		state->cell = state->is_cell_cached
				      ? (state->pc & -V8_CODE_ALIGNMENT) - layout->stream_bytes + 8
				      : state->cell - V8_CODE_ALIGNMENT;
		state->is_cell_cached = false;
		return V8_SEEK_CODE;
	}
	state->code_size = object__u32(space, layout->code_size);
	state->code_data = object__u64(space, layout->code_data);
	state->code_table = object__u64(space, layout->code_positions);
	uint64_t *known = state->is_cell_cached ? NULL : v8_known_cell(space);

	if (known)
		*known = state->cell;
	const uint32_t rank = (object__u32(space, layout->code_flags) & V8_CODE_KIND_MASK) -
			      layout->baseline_kind;

	if (rank > V8_TURBOFAN - V8_BASELINE ||
	    (!rank && state->pc_kind != V8_RETURNS_THERE &&
	     state->code_data != state->frame.bytecode &&
	     v8_field(walk, state->code_data, V8_FUNCTION_DATA) != state->frame.bytecode))
		return v8_without_code(walk);
	state->tier = V8_BASELINE + rank;
	return rank ? V8_TAKE_CODE : V8_TAKE_FUNCTION;
}

/* Optimized code names its own functions, unless it is so simple that it has no data. */
static __noinline enum v8_step v8_take_code(const struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	const struct v8_layout *layout = v8_layout(space);
	struct v8_walk *state = v8_state(space);

	if (!walk__read_object(walk, state->code_data - 1, layout->data_id + V8_DATA_POINTS) ||
	    !object__u32(space, V8_ARRAY_LENGTH)) {
		state->tier = V8_NO_POSITION;
		state->frame.bytecode = 0;
		return v8_without_code(walk);
	}
	const uint32_t position = state->pc - state->code_start;

	/* When code is given up, its frames are made to return to exits at its end. */
	state->has_safepoints = state->pc_kind != V8_SAMPLED &&
				position + 1 >= object__u32(space, layout->data_id + V8_DATA_EXITS);
	code__begin(space, state->code_start);
	code__stamp(space, state->code_data);
	code__stamp(space, object__u64(space, layout->data_id) + state->has_safepoints);
	if (state->pc_kind != V8_RETURNS_THERE) {
		state->shared = v8_shared_of_optimized(walk);
		if (!v8_is_pointer(state->frame.marker) ||
		    v8_field(walk, state->frame.function, layout->function_shared) !=
			    state->shared) {
			if (state->pc_kind == V8_GUESSED) {
				state->tier = V8_NO_POSITION;
				return V8_TAKE_FUNCTION;
			}
			v8_guess_caller(walk);
			return v8_add_frame(walk, position, v8_sp(space), V8_READ_FRAME);
		}
	}
	return v8_add_frame(walk, position, state->fp, V8_LEAVE_FRAME);
}

/* The interpreter keeps its place in a register, and saves it only before a call. */
static __always_inline uint32_t v8_bytecode_offset(const struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	const struct v8_layout *layout = v8_layout(space);
	struct v8_walk *state = v8_state(space);
	const uint64_t live =
		v8_register(space, layout->offset_register) + 1 - layout->bytecode_data;

	if (state->pc_kind == V8_GUESSED &&
	    v8_register(space, layout->bytecode_register) == state->frame.bytecode &&
	    live < v8_length(walk, state->frame.bytecode))
		return v8_register(space, layout->offset_register) + 1 - layout->bytecode_data;
	return (state->frame.offset >> 32) + 1 - layout->bytecode_data;
}

/* Builtins have frames of this kind too. They stay native frames. */
static __noinline enum v8_step v8_take_function(const struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	struct v8_walk *state = v8_state(space);

	if (!v8_is_pointer(state->frame.marker) || !v8_is_pointer(state->frame.function))
		return V8_LEAVE_FRAME;
	state->shared = v8_field(walk, state->frame.function, v8_layout(space)->function_shared);
	if (!v8_read_shared(walk))
		return state->is_builtin ? V8_LEAVE_FRAME : V8_STOP;
	if (!state->tier && v8_is_pointer(state->frame.bytecode) && !(uint32_t)state->frame.offset)
		state->tier = V8_INTERPRETED;
	code__begin(space, state->shared);
	code__stamp(space, (uint64_t)state->script_id << 32 | state->shared_id);
	code__stamp(space, state->tier ? state->frame.bytecode : 0);
	return v8_add_frame(walk,
			    state->tier == V8_BASELINE	    ? state->pc - state->code_start
			    : state->tier == V8_INTERPRETED ? v8_bytecode_offset(walk)
							    : 0,
			    state->fp, V8_LEAVE_FRAME);
}

/* Where C++ has called JavaScript, the entry frame has what the isolate had noted until then. */
static __noinline enum v8_step v8_leave_frame(const struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	const struct v8_layout *layout = v8_layout(space);
	struct v8_walk *state = v8_state(space);
	const uint64_t fp = state->fp;

	if (fp == state->outermost_fp) {
		space->outcome = WALK_WHOLE;
		return V8_STOP;
	}
	state->fp = state->frame.caller_fp;
	state->pc = (state->frame.caller_pc & V8_ADDRESS_MASK) - 1;
	state->pc_kind = V8_RETURNS_THERE;
	if (state->frame.marker == V8_ENTRY_MARKER ||
	    state->frame.marker == V8_CONSTRUCT_ENTRY_MARKER) {
		walk__read_object(walk, fp - layout->entry_fast_fp - 8,
				  layout->entry_fast_fp ? 16 : 0);
		const uint64_t exit_fp = walk__word(walk, fp - layout->entry_exit);

		v8_resume(walk, exit_fp, layout->entry_fast_fp ? object__u64(space, 8) : 0,
			  object__u64(space, 0));
	}
	return state->fp > fp ? V8_READ_FRAME : V8_STOP;
}

static __always_inline enum v8_step v8_take_step(const struct runtime_walk *walk)
{
	switch (v8_state(walk->space)->step) {
	case V8_FIND_ISOLATE:
		return v8_find_isolate(walk);
	case V8_READ_FRAME:
		return v8_read_frame(walk);
	case V8_SEEK_CODE:
		return v8_seek_code(walk);
	case V8_TRY_CODE:
		return v8_try_code(walk);
	case V8_TAKE_CODE:
		return v8_take_code(walk);
	case V8_TAKE_FUNCTION:
		return v8_take_function(walk);
	case V8_LEAVE_FRAME:
		return v8_leave_frame(walk);
	case V8_DESCRIBE_TABLES:
		return v8_describe_tables(walk);
	case V8_DESCRIBE_FUNCTION:
		return v8_describe_function(walk);
	case V8_DESCRIBE_TEXT:
		return v8_describe_text(walk);
	case V8_SEND_TABLES:
		return v8_send_tables(walk);
	}
	return V8_STOP;
}

static long v8_next_step(uint32_t index, const struct runtime_walk *walk)
{
	const enum v8_step step = v8_take_step(walk);

	v8_state(walk->space)->step = step;
	return step == V8_STOP;
}

static __always_inline void v8__walk(struct runtime_walk *walk)
{
	walk->space->outcome = WALK_NO_THREAD;
	bpf_loop(V8_MOST_STEPS, v8_next_step, walk, 0);
}
