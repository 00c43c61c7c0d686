/* Ruby's frames, which are an array at the end of each fiber's VM stack. */
#pragma once

#include "bpf/runtime_records.h"

/* user/runtime/ruby/wanted.txt says what each is. */
struct ruby_offsets {
	uint32_t kind_mask, c_method_kind, c_block_kind, dummy_kind, top_kind, eval_kind;
	uint32_t rescue_kind, string_length_mask;
	uint16_t version, called_from_c, is_outermost_scope, unnamed_types;
	uint16_t memo_mask, code_memo, method_memo, specials_memo;
	uint16_t string_is_apart, array_is_inside, is_singleton;
	uint16_t attached_id, vm_shapes, last_operator_id, first_free_serial;
	uint8_t context_stack, context_words, context_frame, context_thread;
	uint8_t thread_context, thread_vm;
	uint8_t frame_bytes, frame_pc, frame_code, frame_environment, frame_jit_return;
	uint8_t specials_method, method_class, method_definition, definition_id, definition_serial;
	uint8_t code_body, body_words, body_instructions, body_path, body_base_label, body_label;
	uint8_t body_type, body_parent, body_lines, body_line_count, body_ranks, line_bytes;
	uint8_t type_mask, string_type, array_type, class_type, module_type, included_type;
	uint8_t object_class, string_length, string_pointer, string_inside, string_length_shift;
	uint8_t array_pointer, array_inside;
	uint8_t class_name, class_attached, class_extension, class_variables;
	uint8_t table_entries, table_bound, shape_bytes, shape_id, shape_count, shape_parent;
	uint8_t id_scope_mask, id_shift;
};

struct ruby_layout {
	struct ruby_offsets at;
	struct thread_locals locals;
	/* The part of those that holds the thread's context, which a stripped file does not name.
	 */
	uint32_t first_local, local_words;
	uint64_t id_table;	   /* The link-time address of the array of names, or 0. */
	struct address_range text; /* For user space. */
};

/* The ranks tell which entry of the lines a position has: see user/runtime/ruby/lines.c. */
enum {
	RUBY_DIRECT_RANKS = 54,
	RUBY_RANKS_PER_WORD = 9,
	RUBY_RANKS_PER_BLOCK = 512,
	RUBY_RANK_BLOCK_BYTES = 80,
};

#define RUBY_NO_POSITION UINT32_MAX

/* A method in C has only an owner and a label. */
struct ruby_note {
	uint64_t is_singleton;
	struct sent_memory owner, label, base_label, path, lines, ranks;
};

#ifdef __bpf__
#include "bpf/thread_locals.h"

enum {
	RUBY_WORD = sizeof(uint64_t),
	RUBY_LARGEST_STACK = 1 << 28, /* In words. */
	RUBY_MOST_SCOPES = 256,
	RUBY_MOST_VARIABLES = 1024,
	/* Of the loops within frames, together. Multiplied out, those could hold a CPU for seconds.
	 */
	RUBY_MOST_STEPS = 1 << 15,
	RUBY_IDS_PER_ARRAY = 512,
	RUBY_WORDS_PER_ID = 2,
	RUBY_SHAPE_SHIFT = 32,
	RUBY_POINTER_TAGS = 3,
	/* An environment's pointer is to the last of these words. */
	RUBY_SCOPE_METHOD = 0,
	RUBY_SCOPE_OUTER = 8,
	RUBY_SCOPE_FLAGS = 16,
	RUBY_SCOPE_BYTES = 24,
	/* An entry of a hash table. */
	RUBY_ENTRY_HASH = 0,
	RUBY_ENTRY_KEY = 8,
	RUBY_ENTRY_VALUE = 16,
	RUBY_ENTRY_BYTES = 24,
};

struct ruby_walk {
	uint64_t locals, context, thread;
	uint64_t top, frame, end;
	uint64_t steps;
	uint64_t pc, code, scope, flags;
	bool is_after_rescue, is_evaluated;
	uint64_t method; /* What the outermost scope has in that place. */
	uint64_t class, definition, serial;
	uint64_t body, named_body, instructions, words, label, base_label, path;
	uint64_t name, attached;	      /* Of the latest class. */
	uint64_t variables, shapes, variable; /* The last counts down, or is a shape's id. */
	struct ruby_note note;
};

static __always_inline const struct ruby_layout *ruby_layout(const struct workspace *space)
{
	return (const struct ruby_layout *)space->use.layout;
}

static __always_inline struct ruby_walk *ruby_state(struct workspace *space)
{
	_Static_assert(sizeof(struct ruby_walk) <= sizeof(space->state), "it must fit");
	return (struct ruby_walk *)space->state;
}

static __always_inline uint64_t ruby_type(const struct runtime_walk *walk, uint64_t object)
{
	return walk__word(walk, object) & ruby_layout(walk->space)->at.type_mask;
}

/* Tries a thread-local word. A thread and its context point to each other. */
static long ruby_try_context(uint32_t index, const struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	const struct ruby_offsets *at = &ruby_layout(space)->at;
	struct ruby_walk *state = ruby_state(space);

	state->context = walk__word(walk, state->locals + (uint64_t)index * RUBY_WORD);
	if (!state->context ||
	    !walk__read_object(walk, state->context, at->context_thread + RUBY_WORD))
		return 0;
	const uint64_t stack = object__u64(space, at->context_stack);
	const uint64_t words = object__u64(space, at->context_words);

	state->top = state->frame = object__u64(space, at->context_frame);
	state->thread = object__u64(space, at->context_thread);
	if (words > RUBY_LARGEST_STACK || state->frame - stack > words * RUBY_WORD ||
	    walk__word(walk, state->thread + at->thread_context) != state->context)
		return 0;
	state->end = stack + words * RUBY_WORD;
	return 1;
}

/* It is empty unless the object is a string. */
static __noinline void ruby_take_string(const struct runtime_walk *walk, uint64_t string,
					struct sent_memory *text)
{
	struct workspace *space = walk->space;
	const struct ruby_offsets *at = &ruby_layout(space)->at;

	walk__read_object(walk, string, at->string_pointer + RUBY_WORD);
	const uint64_t flags = object__u64(space, 0);

	*text = (struct sent_memory){ string + at->string_inside,
				      object__u64(space, at->string_length) };
	if ((flags & at->type_mask) != at->string_type)
		text->size = 0;
	else if (flags & at->string_is_apart)
		text->address = object__u64(space, at->string_pointer);
	else if (at->string_length_mask)
		text->size = (flags & at->string_length_mask) >> at->string_length_shift;
}

/* 0 unless the object is an array. */
static __noinline uint64_t ruby_element(const struct runtime_walk *walk, uint64_t array,
					uint64_t index)
{
	const struct ruby_offsets *at = &ruby_layout(walk->space)->at;
	const uint64_t flags = walk__word(walk, array);

	if ((flags & at->type_mask) != at->array_type)
		return 0;
	array = flags & at->array_is_inside ? array + at->array_inside
					    : walk__word(walk, array + at->array_pointer);
	return walk__word(walk, array + index * RUBY_WORD);
}

/* Goes from a class's last variable to its first. Ruby's own have no @ before their names. */
static long ruby_next_variable(uint32_t step, const struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	const struct ruby_offsets *at = &ruby_layout(space)->at;
	struct ruby_walk *state = ruby_state(space);
	uint64_t id, value;

	if (!state->variable)
		return 1;
	state->steps++;
	if (at->vm_shapes) {
		walk__read_object(walk, state->shapes + state->variable * at->shape_bytes,
				  at->shape_bytes);
		state->variable = object__u32(space, at->shape_parent);
		id = object__u64(space, at->shape_id);
		value = walk__word(walk, state->variables - RUBY_WORD +
						 (uint64_t)object__u32(space, at->shape_count) *
							 RUBY_WORD);
	} else {
		state->variable--;
		walk__read_object(walk, state->variables + state->variable * RUBY_ENTRY_BYTES,
				  RUBY_ENTRY_BYTES);
		if (object__u64(space, RUBY_ENTRY_HASH) == UINT64_MAX) /* It was deleted. */
			return 0;
		id = object__u64(space, RUBY_ENTRY_KEY);
		value = object__u64(space, RUBY_ENTRY_VALUE);
	}
	if (id == at->attached_id)
		state->attached = value;
	else if (id && !(id & at->id_scope_mask) && ruby_type(walk, value) == at->string_type)
		state->name = value;
	return 0;
}

/* Sets `name` and `attached`, or what ruby_next_variable needs to do so. */
static __noinline void ruby_open_class(const struct runtime_walk *walk)
{
	const struct ruby_offsets *at = &ruby_layout(walk->space)->at;
	struct ruby_walk *state = ruby_state(walk->space);

	state->name = state->attached = state->variable = 0;
	if (at->class_name) {
		state->name = walk__word(walk, state->class + at->class_name);
		state->attached = walk__word(walk, state->class + at->class_attached);
	} else if (at->vm_shapes) {
		const uint64_t list =
			walk__word(walk, state->thread + at->thread_vm) + at->vm_shapes;

		state->shapes = walk__word(walk, list);
		state->variables = walk__word(walk, state->class + at->class_variables);
		/* The root comes next, which shows that this build has the list here. */
		if (walk__word(walk, list + RUBY_WORD) == state->shapes)
			state->variable = walk__word(walk, state->class) >> RUBY_SHAPE_SHIFT;
	} else {
		const uint64_t table =
			walk__word(walk, walk__word(walk, state->class + at->class_extension) +
						 at->class_variables);

		state->variables = walk__word(walk, table + at->table_entries);
		state->variable = walk__word(walk, table + at->table_bound);
	}
}

/* A step from the method's class towards the class or module whose name it goes by. */
static __noinline bool ruby_follow_class(const struct runtime_walk *walk)
{
	const struct ruby_offsets *at = &ruby_layout(walk->space)->at;
	struct ruby_walk *state = ruby_state(walk->space);

	if (ruby_type(walk, state->class) == at->included_type)
		state->class = walk__word(walk, state->class + at->object_class);
	const uint64_t flags = walk__word(walk, state->class), type = flags & at->type_mask;

	if (type != at->class_type && type != at->module_type)
		return false;
	ruby_open_class(walk);
	bpf_loop(RUBY_MOST_VARIABLES, ruby_next_variable, (void *)walk, 0);
	if (type == at->class_type && flags & at->is_singleton) {
		state->class = state->attached;
		return true;
	}
	ruby_take_string(walk, state->name, &state->note.owner);
	return false;
}

static __always_inline uint64_t ruby_name_of_c_method(const struct runtime_walk *walk)
{
	const struct ruby_layout *layout = ruby_layout(walk->space);
	uint64_t serial =
		walk__word(walk, ruby_state(walk->space)->definition + layout->at.definition_id);

	if (!layout->id_table)
		return 0;
	if (serial > layout->at.last_operator_id)
		serial >>= layout->at.id_shift;
	return ruby_element(walk,
			    ruby_element(walk,
					 walk__word(walk, walk->space->bias + layout->id_table),
					 serial / RUBY_IDS_PER_ARRAY),
			    serial % RUBY_IDS_PER_ARRAY * RUBY_WORDS_PER_ID);
}

/* A clause or an `eval` goes by the label of the code around it. */
static long ruby_next_label(uint32_t step, const struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	const struct ruby_offsets *at = &ruby_layout(space)->at;
	struct ruby_walk *state = ruby_state(space);

	state->steps++;
	walk__read_object(walk, state->named_body, at->body_parent + RUBY_WORD);
	const uint64_t parent = object__u64(space, at->body_parent);

	state->label = object__u64(space, at->body_label);
	state->base_label = object__u64(space, at->body_base_label);
	if (!parent || !(at->unnamed_types >> object__u8(space, at->body_type) % 32 & 1))
		return 1;
	state->named_body = walk__word(walk, parent + at->code_body);
	return 0;
}

static __noinline void ruby_take_strings(const struct runtime_walk *walk)
{
	struct ruby_walk *state = ruby_state(walk->space);

	state->named_body = state->body;
	if (state->body)
		bpf_loop(RUBY_MOST_SCOPES, ruby_next_label, (void *)walk, 0);
	else
		state->label = state->base_label = ruby_name_of_c_method(walk);
	ruby_take_string(walk, state->label, &state->note.label);
	ruby_take_string(walk, state->base_label, &state->note.base_label);
	/* An array has the path as it was given, and then the real one. */
	ruby_take_string(walk, ruby_element(walk, state->path, 0) ?: state->path,
			 &state->note.path);
}

static __noinline void ruby_send_note(const struct runtime_walk *walk)
{
	const struct ruby_note *note = &ruby_state(walk->space)->note;

	code__send_note(walk->space, note, sizeof(*note));
	code__send(walk, note->owner.address, note->owner.size);
	code__send(walk, note->label.address, note->label.size);
	code__send(walk, note->base_label.address, note->base_label.size);
	code__send(walk, note->path.address, note->path.size);
	code__send(walk, note->ranks.address, note->ranks.size);
	code__send_large(walk, note->lines.address, note->lines.size);
	code__sent(walk->space);
}

/* Code that no method owns is freed and made again, often at the same addresses. */
static __noinline void ruby_stamp_contents(const struct runtime_walk *walk)
{
	const struct ruby_note *note = &ruby_state(walk->space)->note;

	code__stamp_memory(walk, note->label.address, note->label.size);
	code__stamp_memory(walk, note->path.address, note->path.size);
	code__stamp_memory(walk, note->lines.address, note->lines.size);
}

/* Goes out to the scope that the frame's code was written in, which has the method. */
static long ruby_next_scope(uint32_t step, const struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	const struct ruby_offsets *at = &ruby_layout(space)->at;
	struct ruby_walk *state = ruby_state(space);

	state->steps++;
	if (!walk__read_object(walk, state->scope - RUBY_SCOPE_FLAGS, RUBY_SCOPE_BYTES))
		return 1;
	const uint64_t flags = object__u64(space, RUBY_SCOPE_FLAGS);

	state->flags = state->flags ?: flags;
	state->is_evaluated |= (flags & at->kind_mask) == at->eval_kind;
	state->scope = object__u64(space, RUBY_SCOPE_OUTER) & ~(uint64_t)RUBY_POINTER_TAGS;
	if (!(flags & at->is_outermost_scope))
		return 0;
	state->method = object__u64(space, RUBY_SCOPE_METHOD);
	return 1;
}

/* Sets `class`, `definition` and `serial`, which are 0 outside methods. */
static __noinline void ruby_take_method(const struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	const struct ruby_offsets *at = &ruby_layout(space)->at;
	struct ruby_walk *state = ruby_state(space);

	state->class = state->definition = state->serial = 0;
	if (!state->method)
		return;
	walk__read_object(walk, state->method, at->method_definition + RUBY_WORD);
	if ((object__u64(space, 0) & at->memo_mask) == at->specials_memo)
		walk__read_object(walk, object__u64(space, at->specials_method),
				  at->method_definition + RUBY_WORD);
	if ((object__u64(space, 0) & at->memo_mask) != at->method_memo)
		return;
	state->class = object__u64(space, at->method_class);
	state->definition = object__u64(space, at->method_definition);
	state->serial = walk__word(walk, state->definition + at->definition_serial);
}

static __always_inline uint64_t ruby_rank_bytes(uint64_t words)
{
	if (words < RUBY_DIRECT_RANKS)
		return (words + RUBY_RANKS_PER_WORD - 1) / RUBY_RANKS_PER_WORD * RUBY_WORD;
	return RUBY_DIRECT_RANKS / RUBY_RANKS_PER_WORD * RUBY_WORD +
	       (words - RUBY_DIRECT_RANKS + RUBY_RANKS_PER_BLOCK - 1) / RUBY_RANKS_PER_BLOCK *
		       RUBY_RANK_BLOCK_BYTES;
}

/* Of `code`, which is 0 for a method in C. False if that is not what it should be. */
static __noinline bool ruby_take_body(const struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	const struct ruby_offsets *at = &ruby_layout(space)->at;
	struct ruby_walk *state = ruby_state(space);

	state->body = state->path = state->words = 0;
	state->note.lines.size = state->note.ranks.size = 0;
	if (!state->code)
		return state->definition;
	walk__read_object(walk, state->code, at->code_body + RUBY_WORD);
	state->body = object__u64(space, at->code_body);
	if ((object__u64(space, 0) & at->memo_mask) != at->code_memo ||
	    !walk__read_object(walk, state->body, at->body_ranks + RUBY_WORD))
		return false;
	state->instructions = object__u64(space, at->body_instructions);
	state->words = object__u32(space, at->body_words);
	state->path = object__u64(space, at->body_path);
	state->note.lines.address = object__u64(space, at->body_lines);
	state->note.lines.size = (uint64_t)object__u32(space, at->body_line_count) * at->line_bytes;
	state->note.ranks.address = object__u64(space, at->body_ranks);
	state->note.ranks.size = state->note.ranks.address ? ruby_rank_bytes(state->words) : 0;
	return true;
}

/* Makes the frame's code the latest. A method's serial number is never used again. */
static __always_inline bool ruby_take_code(const struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	struct ruby_walk *state = ruby_state(space);

	ruby_take_method(walk);
	if (!ruby_take_body(walk))
		return false;
	code__begin(space, state->body);
	code__stamp(space, state->words);
	code__stamp(space, state->class);
	code__stamp(space, state->serial);
	if (state->is_evaluated || !state->serial) {
		ruby_take_strings(walk);
		ruby_stamp_contents(walk);
	}
	if (!code__is_new(space))
		return true;
	ruby_take_strings(walk);
	state->note.owner.size = 0;
	state->note.is_singleton = ruby_follow_class(walk);
	if (state->note.is_singleton)
		ruby_follow_class(walk);
	ruby_send_note(walk);
	return true;
}

/* The pc is past the instruction that is running. */
static __always_inline uint32_t ruby_position(const struct ruby_walk *state)
{
	const uint64_t next = (state->pc - state->instructions) / RUBY_WORD;

	return !state->body || next > state->words ? RUBY_NO_POSITION : next - !!next;
}

static long ruby_next_frame(uint32_t step, const struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	const struct ruby_offsets *at = &ruby_layout(space)->at;
	struct ruby_walk *state = ruby_state(space);

	if (state->frame >= state->end || state->steps > RUBY_MOST_STEPS ||
	    !walk__read_object(walk, state->frame, at->frame_bytes))
		return 1;
	state->code = object__u64(space, at->frame_code);
	state->scope = object__u64(space, at->frame_environment);
	state->pc = object__u64(space, at->frame_pc);
	/* Compiled code stores its pc only before it calls something. */
	if (state->frame == state->top && object__u64(space, at->frame_jit_return))
		state->pc = UINT64_MAX;
	state->flags = state->method = state->is_evaluated = 0;
	bpf_loop(RUBY_MOST_SCOPES, ruby_next_scope, (void *)walk, 0);
	const uint32_t kind = state->flags & at->kind_mask;

	if (!kind)
		return 1;
	/* A top frame with no pc only gives an extension that is being loaded its context. */
	if (kind != at->c_block_kind && kind != at->dummy_kind &&
	    (kind != at->top_kind || state->pc)) {
		/* A `rescue` or `ensure` clause stands for the frame that it is part of. */
		const bool is_shown = !state->is_after_rescue;

		state->is_after_rescue = kind == at->rescue_kind;
		if (kind == at->c_method_kind)
			state->code = 0;
		if (is_shown &&
		    !(ruby_take_code(walk) && walk__add_frame(space, ruby_position(state))))
			return 1;
		if (state->flags & at->called_from_c)
			walk__anchor(space, ANCHOR_NEXT_CALL);
	}
	state->frame += at->frame_bytes;
	return 0;
}

static __always_inline void ruby__walk(struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	const struct ruby_layout *layout = ruby_layout(space);
	struct ruby_walk *state = ruby_state(space);

	state->locals = walk__thread_locals(walk, &layout->locals);
	if (state->locals) {
		state->locals += layout->first_local;
		bpf_loop(layout->local_words, ruby_try_context, walk, 0);
	}
	if (!state->end) {
		space->outcome = WALK_NO_THREAD;
		return;
	}
	bpf_loop(4 * TRAILER_ENTRIES, ruby_next_frame, walk, 0);
	if (state->frame != state->end)
		return;
	/* A thread or a fiber may begin with a method in C. */
	walk__anchor(space, ANCHOR_OUTERMOST);
	space->outcome = WALK_WHOLE;
}
#endif
