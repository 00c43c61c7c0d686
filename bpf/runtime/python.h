/* CPython's frames, which lie in its heap. user/runtime/python/ works out where their fields are.
 */
#pragma once

#include <stdint.h>

/* How a version shows where a call of the interpreter from C begins. */
enum python_entry {
	PYTHON_EACH_FRAME,  /* Up to 3.10, every frame has a call of its own. */
	PYTHON_C_FRAMES,    /* In 3.11, each call has a _PyCFrame on the C stack. */
	PYTHON_ENTRY_FRAME, /* From 3.12, it has a frame there that runs no code. */
};

/* Each field is an offset in the structure that begins its name, and 0 may mean that it is absent.
 */
struct python_layout {
	uint64_t interpreters; /* The link-time address of the list's head. */
	uint16_t minor_version;
	uint16_t entry; /* enum python_entry */
	uint16_t interpreter_next, interpreter_threads;
	uint16_t thread_bytes, thread_previous, thread_next, thread_id, thread_frame;
	uint16_t has_c_frames, c_frame_current, c_frame_previous;
	uint16_t frame_bytes, frame_previous, frame_code, frame_instruction, frame_owner;
	uint16_t
		frame_copy_index; /* Without the GIL, a thread runs its own copy of the bytecode. */
	uint16_t object_type, object_length, type_basic_size;
	uint16_t code_bytes, code_name, code_file, code_lines, code_first_line;
	uint16_t code_version, code_copies;
	uint16_t text_state, text_kind_shift, ascii_bytes, text_bytes, bytes_data;
};

/* A string's state, from its kind on. */
enum {
	PYTHON_KIND_MASK = 7, /* Bytes for each character. */
	PYTHON_COMPACT = 8,   /* The characters follow the header. */
	PYTHON_ASCII = 16,
};

#ifdef __bpf__
#include "bpf/runtime_walk.h"

enum {
	PYTHON_MOST_THREADS = 8192,
	PYTHON_OWN_STATES = 4, /* A thread has one in each interpreter that it has entered. */
	PYTHON_ENTRY_OWNER = 3,
	PYTHON_TAG_BITS = 3,
};

struct python_walk {
	uint64_t interpreter, thread; /* The next to look at. */
	uint64_t tops[PYTHON_OWN_STATES];
	uint32_t top_count, tops_walked;
	bool has_one_interpreter;
	uint64_t frame;
	uint64_t c_frame, c_frame_before, frame_before; /* Of this call, and of the one before. */
	uint64_t code_type;
	uint64_t code, instruction, copy_index, copies;
	uint64_t name, file, lines, stamped_file, file_stamp;
	uint64_t data, data_size; /* Of the latest string or bytes. */
};

static __always_inline const struct python_layout *python_layout(const struct workspace *space)
{
	return (const struct python_layout *)space->use.layout;
}

static __always_inline struct python_walk *python_state(struct workspace *space)
{
	_Static_assert(sizeof(struct python_walk) <= sizeof(space->state), "it must fit");
	return (struct python_walk *)space->state;
}

/*
 * Reads a thread state, and keeps its top if it is this thread's and has frames. The "current" one
 * would not do, since that is NULL without the GIL.
 */
static __noinline bool python_take_thread(const struct runtime_walk *walk, uint64_t thread)
{
	struct workspace *space = walk->space;
	const struct python_layout *layout = python_layout(space);
	struct python_walk *state = python_state(space);

	walk__read_object(walk, thread, layout->thread_bytes);
	state->thread = object__u64(space, layout->thread_next);
	/* The kernel may not know a first thread's pointer yet. Its state is the oldest. */
	if (space->thread_pointer ? space->thread_pointer - object__u64(space, layout->thread_id) >
					    THREAD_DESCRIPTOR_BYTES
				  : state->thread)
		return false;
	const uint64_t top = object__u64(space, layout->thread_frame);

	space->outcome = WALK_WHOLE;
	if (!top || (layout->has_c_frames && !walk__word(walk, top + layout->c_frame_current)))
		return false;
	state->tops[state->top_count++ & (PYTHON_OWN_STATES - 1)] = top;
	space->hint = thread;
	return state->has_one_interpreter;
}

static long python_next_thread(uint32_t index, const struct runtime_walk *walk)
{
	const struct python_layout *layout = python_layout(walk->space);
	struct python_walk *state = python_state(walk->space);

	if (state->thread)
		return python_take_thread(walk, state->thread);
	if (!state->interpreter)
		return 1;
	state->thread = walk__word(walk, state->interpreter + layout->interpreter_threads);
	state->interpreter = walk__word(walk, state->interpreter + layout->interpreter_next);
	return 0;
}

/* The search starts at the state that the thread had last time, if that is still on the list. */
static __always_inline void python_find_threads(struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	const struct python_layout *layout = python_layout(space);
	struct python_walk *state = python_state(space);

	space->outcome = WALK_NO_THREAD;
	state->interpreter = walk__word(walk, space->bias + layout->interpreters);
	if (!state->interpreter)
		return;
	state->has_one_interpreter =
		!walk__word(walk, state->interpreter + layout->interpreter_next);
	if (state->has_one_interpreter && space->hint) {
		const uint64_t before = walk__word(walk, space->hint + layout->thread_previous);
		const uint64_t link = before ? before + layout->thread_next
					     : state->interpreter + layout->interpreter_threads;

		state->thread = walk__word(walk, link) == space->hint ? space->hint : 0;
	}
	bpf_loop(PYTHON_MOST_THREADS, python_next_thread, walk, 0);
}

/* Sets `data` and `data_size`. */
static __always_inline void python_measure(const struct runtime_walk *walk, uint64_t object,
					   const bool is_text)
{
	struct workspace *space = walk->space;
	const struct python_layout *layout = python_layout(space);
	struct python_walk *state = python_state(space);

	walk__read_object(walk, object, is_text ? layout->ascii_bytes : layout->bytes_data);
	state->data_size = object__u64(space, layout->object_length);
	state->data = object + layout->bytes_data;
	if (!is_text)
		return;
	const uint32_t kind = object__u32(space, layout->text_state) >> layout->text_kind_shift;
	const uint32_t is_ascii = kind / PYTHON_ASCII % 2, is_compact = kind / PYTHON_COMPACT % 2;

	state->data =
		object + layout->text_bytes - is_ascii * (layout->text_bytes - layout->ascii_bytes);
	state->data_size *= is_compact * (kind & PYTHON_KIND_MASK);
}

static __always_inline void python_stamp(const struct runtime_walk *walk, uint64_t object,
					 const bool is_text)
{
	const struct python_walk *state = python_state(walk->space);

	python_measure(walk, object, is_text);
	code__stamp_memory(walk, state->data, state->data_size);
}

/* Code that is freed and made again often gets the same addresses for all of its parts. */
static __noinline void python_stamp_contents(const struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	struct python_walk *state = python_state(space);

	if (state->file != state->stamped_file) {
		const uint64_t key = space->piece.key;

		space->piece.key = 0;
		python_stamp(walk, state->file, true);
		state->stamped_file = state->file;
		state->file_stamp = space->piece.key;
		space->piece.key = key;
	}
	code__stamp(space, state->file_stamp);
	python_stamp(walk, state->name, true);
	python_stamp(walk, state->lines, false);
}

static __always_inline uint64_t python_size(const struct runtime_walk *walk, uint64_t object,
					    const bool is_text)
{
	const struct python_walk *state = python_state(walk->space);

	python_measure(walk, object, is_text);
	return state->data - object + state->data_size;
}

static __noinline void python_send_code(const struct runtime_walk *walk)
{
	const struct python_walk *state = python_state(walk->space);

	code__send(walk, state->code, python_layout(walk->space)->code_bytes);
	code__send(walk, state->name, python_size(walk, state->name, true));
	code__send(walk, state->file, python_size(walk, state->file, true));
	code__send_large(walk, state->lines, python_size(walk, state->lines, false));
	code__sent(walk->space);
}

/* Makes `code` the latest code; false if it is no code object. */
static __always_inline bool python_take_code(const struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	const struct python_layout *layout = python_layout(space);
	struct python_walk *state = python_state(space);

	if (!walk__read_object(walk, state->code, layout->code_bytes))
		return false;
	/* The type's address is not known, since an executable may have its own copy of it. */
	const uint64_t type = object__u64(space, layout->object_type);

	if (type != state->code_type &&
	    walk__word(walk, type + layout->type_basic_size) != layout->code_bytes)
		return false;
	state->code_type = type;
	state->name = object__u64(space, layout->code_name);
	state->file = object__u64(space, layout->code_file);
	state->lines = object__u64(space, layout->code_lines);
	state->copies = object__u64(space, layout->code_copies);
	code__begin(space, state->code);
	code__stamp(space, state->name);
	code__stamp(space, state->file);
	code__stamp(space, object__u32(space, layout->code_first_line));
	if (layout->code_version && object__u32(space, layout->code_version))
		code__stamp(space, object__u32(space, layout->code_version));
	else
		python_stamp_contents(walk);
	if (code__is_new(space))
		python_send_code(walk);
	return true;
}

static __always_inline void python_enter_c_frame(const struct runtime_walk *walk, uint64_t c_frame)
{
	const struct python_layout *layout = python_layout(walk->space);
	struct python_walk *state = python_state(walk->space);

	state->c_frame = c_frame;
	state->c_frame_before = walk__word(walk, c_frame + layout->c_frame_previous);
	state->frame_before =
		state->c_frame_before
			? walk__word(walk, state->c_frame_before + layout->c_frame_current)
			: 0;
}

/* Returns false once all of the thread's states are walked. */
static __noinline bool python_next_top(const struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	const struct python_layout *layout = python_layout(space);
	struct python_walk *state = python_state(space);

	if (state->tops_walked >= state->top_count) {
		space->outcome = state->top_count > PYTHON_OWN_STATES ? WALK_BROKEN : WALK_WHOLE;
		return false;
	}
	state->frame = state->tops[state->tops_walked++ & (PYTHON_OWN_STATES - 1)];
	if (layout->has_c_frames) {
		python_enter_c_frame(walk, state->frame);
		state->frame = walk__word(walk, state->c_frame + layout->c_frame_current);
	}
	return true;
}

static __noinline bool python_add_frame(const struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	const struct python_layout *layout = python_layout(space);
	struct python_walk *state = python_state(space);

	if (layout->entry == PYTHON_EACH_FRAME) {
		const bool has_room = walk__add_frame(space, state->instruction);

		walk__anchor(space, ANCHOR_NEXT_CALL);
		return has_room;
	}
	const uint64_t bytecode =
		state->copy_index ? walk__word(walk, state->copies + (state->copy_index + 1) * 8)
				  : state->code + layout->code_bytes;

	if (!walk__add_frame(space, state->instruction - bytecode))
		return false;
	if (layout->entry == PYTHON_C_FRAMES && state->frame == state->frame_before) {
		walk__anchor(space, anchor_at(state->c_frame));
		python_enter_c_frame(walk, state->c_frame_before);
	}
	return true;
}

static long python_next_frame(uint32_t index, const struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	const struct python_layout *layout = python_layout(space);
	struct python_walk *state = python_state(space);
	const uint64_t frame = state->frame;

	if (!frame)
		return !python_next_top(walk);
	if (!walk__read_object(walk, frame, layout->frame_bytes))
		return 1;
	state->frame = object__u64(space, layout->frame_previous);
	if (layout->entry == PYTHON_ENTRY_FRAME &&
	    object__u8(space, layout->frame_owner) >= PYTHON_ENTRY_OWNER) {
		walk__anchor(space, anchor_at(frame));
		return 0;
	}
	const uint64_t code = object__u64(space, layout->frame_code) & ~(uint64_t)PYTHON_TAG_BITS;

	state->instruction = object__u64(space, layout->frame_instruction);
	state->copy_index =
		layout->frame_copy_index ? object__u32(space, layout->frame_copy_index) : 0;
	if (!code || code != state->code) {
		state->code = code;
		if (!python_take_code(walk))
			return 1;
	}
	return !python_add_frame(walk);
}

static __always_inline void python__walk(struct runtime_walk *walk)
{
	python_find_threads(walk);
	if (!python_state(walk->space)->top_count)
		return;
	walk->space->outcome = WALK_BROKEN;
	bpf_loop(2 * (TRAILER_ENTRIES + PYTHON_OWN_STATES), python_next_frame, walk, 0);
}
#endif
