/* PHP's frames, which lie on a stack of its own. user/runtime/php/ has the offsets. */
#pragma once

#include <stdint.h>

/* Most fields are offsets in the structure that begins their names: see wanted.txt. */
struct php_layout {
	uint64_t globals; /* Their link-time address. */
	uint32_t called_from_c;
	uint16_t version, built_in, globals_frame;
	uint16_t frame_bytes, frame_instruction, frame_function, frame_object, frame_flags;
	uint16_t frame_previous;
	uint16_t built_in_bytes, function_bytes, function_type, function_name, function_class;
	uint16_t function_code, function_length, function_file;
	uint16_t instruction_bytes, instruction_line;
	uint16_t class_name, string_hash, string_length, string_text;
	uint16_t generator_frame, generator_delegate, generator_placeholder;
};

/*
 * Each request may compile its functions anew, and each closure has a copy of one. So a key stands
 * only for these three strings, wherever they are, and a frame's position is its line.
 */
enum php_string {
	PHP_NAME,
	PHP_CLASS,
	PHP_FILE,
};

enum {
	PHP_LONGEST_STRING = 4096
};

/* A string is sent as if it lay here, where no process has memory. One that is absent is zeros. */
static inline uint64_t php_string_place(enum php_string string)
{
	return (uint64_t)(string + 1) << 60;
}

#ifdef __bpf__
#include "bpf/runtime_walk.h"

enum {
#ifdef __TARGET_ARCH_x86_64
	PHP_INSTRUCTION_REGISTER = 15,
#else
	PHP_INSTRUCTION_REGISTER = 28,
#endif
};

struct php_walk {
	uint64_t next; /* The next frame. */
	uint64_t frame, function, instruction;
	uint32_t flags;
	bool is_built_in;
	bool run_has_script;   /* Whether the open run has more than built-in functions. */
	bool is_outside_fiber; /* The native stack is a fiber's, whose frames are done. */
	uint32_t run;	       /* Where the open run begins in the trailer. */
	uint64_t name, class, file, code, code_bytes;
	struct php_stamped {
		uint64_t address, length, stamp;
	} strings[PHP_FILE + 1];
	/* While following `yield from`: the next generator, the frame that is last in that chain,
	 * and where the chain begins in the trailer. */
	uint64_t generator, innermost;
	uint32_t chain;
};

static __always_inline const struct php_layout *php_layout(const struct workspace *space)
{
	return (const struct php_layout *)space->use.layout;
}

static __always_inline struct php_walk *php_state(struct workspace *space)
{
	_Static_assert(sizeof(struct php_walk) <= sizeof(space->state), "it must fit");
	return (struct php_walk *)space->state;
}

/* False if it cannot be read. Most frames share their class and file with the one before. */
static __noinline bool php_stamp_string(const struct runtime_walk *walk, struct php_stamped *string,
					uint64_t address)
{
	struct workspace *space = walk->space;
	const struct php_layout *layout = php_layout(space);

	if (address == string->address)
		return true;
	*string = (struct php_stamped){ address };
	if (!address)
		return true;
	if (!walk__read_object(walk, address, layout->string_text))
		return false;
	string->length = object__u64(space, layout->string_length);
	space->piece.key = mix(space->process, object__u64(space, layout->string_hash));
	code__stamp_memory(walk, address + layout->string_text, string->length);
	string->stamp = space->piece.key;
	return true;
}

static __noinline void php_send_string(const struct runtime_walk *walk,
				       const struct php_stamped *string, uint64_t place)
{
	struct workspace *space = walk->space;
	const uint64_t size =
		at_most(php_layout(space)->string_text + string->length, PHP_LONGEST_STRING);

	space->piece.address = place;
	space->piece.size = size;
	/* A read that fails leaves zeros. */
	send_piece(space, !read_user(space->piece_bytes, size, string->address, walk->remote) ||
				  !string->address);
}

/* Notes the parts of the function that is the current object. */
static __noinline bool php_take_function(const struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	const struct php_layout *layout = php_layout(space);
	struct php_walk *state = php_state(space);
	const uint64_t class = object__u64(space, layout->function_class);

	state->name = object__u64(space, layout->function_name);
	state->file = state->is_built_in ? 0 : object__u64(space, layout->function_file);
	state->code = object__u64(space, layout->function_code);
	state->code_bytes = (uint64_t)!state->is_built_in *
			    object__u32(space, layout->function_length) * layout->instruction_bytes;
	state->class = class ? walk__word(walk, class + layout->class_name) : 0;
	return !class || state->class;
}

/* Makes them the latest code. */
static __noinline bool php_stamp_function(const struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	struct php_walk *state = php_state(space);

	if (!php_stamp_string(walk, &state->strings[PHP_NAME], state->name) ||
	    !php_stamp_string(walk, &state->strings[PHP_CLASS], state->class) ||
	    !php_stamp_string(walk, &state->strings[PHP_FILE], state->file))
		return false;
	code__begin(space, 0);
	code__stamp(space, state->strings[PHP_NAME].stamp);
	code__stamp(space, state->strings[PHP_CLASS].stamp);
	code__stamp(space, state->strings[PHP_FILE].stamp);
	return true;
}

static __noinline void php_send_if_new(const struct runtime_walk *walk)
{
	const struct php_stamped *strings = php_state(walk->space)->strings;

	if (!code__is_new(walk->space))
		return;
	php_send_string(walk, &strings[PHP_NAME], php_string_place(PHP_NAME));
	php_send_string(walk, &strings[PHP_CLASS], php_string_place(PHP_CLASS));
	php_send_string(walk, &strings[PHP_FILE], php_string_place(PHP_FILE));
	code__sent(walk->space);
}

/* The interpreter keeps its place in a register, and saves it in the frame only when it must. */
static __noinline uint32_t php_line(const struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	const struct php_walk *state = php_state(space);
	const uint64_t live = space->registers[PHP_INSTRUCTION_REGISTER];
	const uint64_t instruction =
		space->count == space->section + 1 && live - state->code < state->code_bytes
			? live
			: state->instruction;

	if (instruction - state->code >= state->code_bytes)
		return 0;
	return walk__word(walk, instruction + php_layout(space)->instruction_line);
}

/* For the frame that was read last. Returns false if the walk must end. */
static __always_inline bool php_add_frame(const struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	const struct php_layout *layout = php_layout(space);
	struct php_walk *state = php_state(space);
	const bool was_read = walk__read_object(walk, state->function, layout->built_in_bytes);

	state->is_built_in = object__u8(space, layout->function_type) == layout->built_in;
	/* A fiber's first frame is blank but for a nameless constant, which may not be in memory.
	 */
	if (!was_read || (state->is_built_in && !object__u64(space, layout->function_name))) {
		state->is_outside_fiber |= !state->instruction;
		return was_read || state->function - space->bias < space->use.end;
	}
	state->run_has_script |= !state->is_built_in;
	if (!state->is_built_in &&
	    !walk__read_object(walk, state->function, layout->function_bytes))
		return false;
	if (!php_take_function(walk) || !php_stamp_function(walk))
		return false;
	php_send_if_new(walk);
	return walk__add_frame(space, php_line(walk));
}

static long php_swap_frames(uint32_t index, const struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	const uint32_t chain = php_state(space)->chain;
	struct runtime_frame *one = &space->trailer[(chain + index) & (TRAILER_ENTRIES - 1)].frame;
	struct runtime_frame *other =
		&space->trailer[(space->count - 1 - index) & (TRAILER_ENTRIES - 1)].frame;
	const struct runtime_frame kept = *one;

	*one = *other;
	*other = kept;
	return 0;
}

/*
 * Generators that wait in `yield from` are not among the frames. A placeholder stands for them,
 * within the outermost, and each points to the next one in. So they are added in reverse.
 */
static __noinline void php_choose_frame(struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	const struct php_layout *layout = php_layout(space);
	struct php_walk *state = php_state(space);

	if (state->generator) {
		state->frame = walk__word(walk, state->generator + layout->generator_frame);
		state->generator = walk__word(walk, state->generator + layout->generator_delegate);
		if (state->generator && state->frame != state->innermost)
			return;
		state->generator = 0;
		bpf_loop((space->count - state->chain) / 2, php_swap_frames, walk, 0);
	}
	state->frame = state->next;
}

/* Built-in functions that C has called, with no script below, have no call of the interpreter. */
static __always_inline long php_finish(struct workspace *space)
{
	const struct php_walk *state = php_state(space);

	if (!state->run_has_script)
		space->count = state->run;
	space->outcome = WALK_WHOLE;
	return 1;
}

static long php_next_frame(uint32_t index, struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	const struct php_layout *layout = php_layout(space);
	struct php_walk *state = php_state(space);

	php_choose_frame(walk);
	if (!state->frame)
		return state->generator ? 1 : php_finish(space);
	if (!walk__read_object(walk, state->frame, layout->frame_bytes))
		return 1;
	state->function = object__u64(space, layout->frame_function);
	state->instruction = object__u64(space, layout->frame_instruction);
	state->flags = 0;
	if (!state->generator) {
		state->next = object__u64(space, layout->frame_previous);
		state->flags = object__u32(space, layout->frame_flags);
	}
	if (!state->function) {
		if (state->frame - object__u64(space, layout->frame_object) ==
		    layout->generator_placeholder) {
			state->generator = state->frame - layout->generator_placeholder;
			state->chain = space->count;
		}
		return 0;
	}
	if (!php_add_frame(walk))
		return 1;
	if (state->flags & layout->called_from_c && state->run_has_script && !state->is_built_in) {
		walk__anchor(space, state->is_outside_fiber ? ANCHOR_ELSEWHERE : ANCHOR_NEXT_CALL);
		state->innermost = state->frame;
		state->run = space->count;
		state->run_has_script = false;
	}
	return 0;
}

static __always_inline void php__walk(struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	const struct php_layout *layout = php_layout(space);
	struct php_walk *state = php_state(space);

	/* There is one interpreter, which the threads of libraries have no part in. */
	if (!space->is_first_thread) {
		space->outcome = WALK_NO_THREAD;
		return;
	}
	state->run = space->count;
	state->next = walk__word(walk, space->bias + layout->globals + layout->globals_frame);
	bpf_loop(2 * TRAILER_ENTRIES, php_next_frame, walk, 0);
	if (state->generator)
		space->count = state->chain;
}
#endif
