/* Perl's frames, which are among the contexts on its stacks of those. */
#pragma once

#include "bpf/runtime_records.h"

/* user/runtime/perl/wanted.txt says what each is. */
struct perl_offsets {
	/* In a build without threads, these two are the link-time addresses of variables. */
	uint64_t interpreter_statement, interpreter_stack;
	uint32_t sub_is_named, sub_is_lexical, package_has_names;
	uint16_t version;
	uint8_t stack_bytes, stack_contexts, stack_previous, stack_top, stack_top_call;
	uint8_t context_bytes, context_statement, context_return, context_sub, context_required;
	uint8_t type_mask, sort_type, defer_type, sub_type, format_type, eval_type;
	uint8_t eval_is_block, sub_is_pattern;
	uint8_t statement_line, statement_file;
	uint8_t sub_package, sub_root, sub_glob, sub_file, sub_flags;
	uint8_t value_flags, glob_name, glob_package;
	uint8_t package_names, package_name_count;
};

enum {
	PERL_MAIN_FUNCTIONS = 3,
	PERL_CALLERS = 3,
};

struct perl_layout {
	struct perl_offsets at;
	struct thread_locals locals;
	uint32_t own_interpreter;   /* Its place among those. */
	uint32_t has_interpreters;  /* Else it is a build without threads. */
	uint64_t first_interpreter; /* The link-time address of the pointer. */
	/* For user space: what runs the main program, and what C calls a sub with. */
	struct address_range main_functions[PERL_MAIN_FUNCTIONS], callers[PERL_CALLERS];
};

enum perl_kind {
	PERL_MAIN,
	PERL_REQUIRE,
	PERL_EVAL,
	PERL_SUB,
	PERL_LEXICAL_SUB,
};

/* A name is a hash's key: a hash and a length, the text, a zero, and flags. */
enum {
	PERL_KEY_TEXT = 8,
	PERL_KEY_OVERHEAD = PERL_KEY_TEXT + 2,
};

/* A frame's position is its line. The main program's run has ANCHOR_OUTERMOST. */
struct perl_note {
	uint64_t kind;
	struct sent_memory package, name, file;
};

#ifdef __bpf__
#include "bpf/thread_locals.h"

enum {
	PERL_MOST_CONTEXTS = 16 * TRAILER_ENTRIES,
	PERL_GLOB_PREFIX = 2, /* The "_<" before the name of a file. */
};

struct perl_walk {
	uint64_t next_stack, contexts;
	int32_t index, top_call;
	bool is_first_interpreter, is_leaf, has_just_ended_run;
	bool is_line_known;
	uint64_t statement; /* That which the next frame is at. */
	uint64_t sub, body, glob_body, package, root, file;
	/* The leaf, if it is at its caller's statement: see perl_take_call. */
	uint64_t doubtful_root;
	uint32_t doubtful_index;
	uint64_t caller_statement, is_called_from_c;
	struct perl_note note;
};

static __always_inline const struct perl_layout *perl_layout(const struct workspace *space)
{
	return (const struct perl_layout *)space->use.layout;
}

static __always_inline struct perl_walk *perl_state(struct workspace *space)
{
	_Static_assert(sizeof(struct perl_walk) <= sizeof(space->state), "it must fit");
	return (struct perl_walk *)space->state;
}

/* A key's first word, with its hash, tells it from any later one. */
static __noinline void perl_take_key(const struct runtime_walk *walk, uint64_t key,
				     struct sent_memory *sent)
{
	const uint64_t header = walk__word(walk, key);

	code__stamp(walk->space, header);
	*sent = (struct sent_memory){ key, key ? PERL_KEY_OVERHEAD + (header >> 32) : 0 };
}

static __always_inline uint64_t perl_package_key(const struct runtime_walk *walk, uint64_t package)
{
	struct workspace *space = walk->space;
	const struct perl_offsets *at = &perl_layout(space)->at;

	walk__read_object(walk, package, at->value_flags + sizeof(uint32_t));
	if (!(object__u32(space, at->value_flags) & at->package_has_names))
		return 0;
	walk__read_object(walk, object__u64(space, 0), at->package_name_count + sizeof(uint32_t));
	const uint64_t names = object__u64(space, at->package_names);

	return object__u32(space, at->package_name_count) ? walk__word(walk, names) : names;
}

static __noinline void perl_take_sub(const struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	const struct perl_offsets *at = &perl_layout(space)->at;
	struct perl_walk *state = perl_state(space);

	walk__read_object(walk, state->body, at->sub_flags + sizeof(uint32_t));
	const uint32_t flags = object__u32(space, at->sub_flags);
	uint64_t name = object__u64(space, at->sub_glob);

	state->root = object__u64(space, at->sub_root);
	state->package = object__u64(space, at->sub_package);
	if (!state->is_line_known)
		state->file = object__u64(space, at->sub_file);
	if (flags & at->sub_is_lexical)
		state->note.kind = PERL_LEXICAL_SUB;
	if (!(flags & at->sub_is_named)) {
		state->glob_body = walk__word(walk, name);
		state->package = walk__word(walk, state->glob_body + at->glob_package);
		name = walk__word(walk, state->glob_body + at->glob_name);
	}
	perl_take_key(walk, name, &state->note.name);
	perl_take_key(walk, perl_package_key(walk, state->package), &state->note.package);
}

/* Without threads, a statement has the glob that is named after its file. */
static __always_inline uint64_t perl_file_of_statement(const struct runtime_walk *walk)
{
	const struct perl_layout *layout = perl_layout(walk->space);
	const uint64_t file =
		walk__word(walk, perl_state(walk->space)->statement + layout->at.statement_file);

	if (layout->has_interpreters)
		return file;
	return walk__word(walk, walk__word(walk, file) + layout->at.glob_name) + PERL_KEY_TEXT +
	       PERL_GLOB_PREFIX;
}

static __noinline void perl_send_note(const struct runtime_walk *walk)
{
	const struct perl_note *note = &perl_state(walk->space)->note;

	code__send_note(walk->space, note, sizeof(*note));
	code__send(walk, note->package.address, note->package.size);
	code__send(walk, note->name.address, note->name.size);
	code__send(walk, note->file.address, note->file.size);
	code__sent(walk->space);
}

/* Of `note.kind`, at `statement`. The key is made of the names alone, so closures share one. */
static __noinline bool perl_add_frame(const struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	const struct perl_offsets *at = &perl_layout(space)->at;
	struct perl_walk *state = perl_state(space);

	code__begin(space, 0);
	state->note.name.size = state->note.package.size = state->root = 0;
	state->file = perl_file_of_statement(walk);
	if (state->note.kind == PERL_SUB)
		perl_take_sub(walk);
	state->note.file.address = state->file;
	state->note.file.size = walk__string_length(walk, state->file);
	code__stamp(space, state->note.kind);
	code__stamp_memory(walk, state->file, state->note.file.size);
	if (code__is_new(space))
		perl_send_note(walk);
	const uint32_t line =
		state->is_line_known * walk__word(walk, state->statement + at->statement_line);

	if (state->doubtful_root && state->doubtful_root == state->root) {
		struct runtime_frame *leaf =
			&space->trailer[state->doubtful_index & (TRAILER_ENTRIES - 1)].frame;

		leaf->key = space->piece.key;
		leaf->position = line;
	}
	state->doubtful_root = 0;
	/* The interpreter is at line 0 before and after the program. */
	if (state->note.kind == PERL_MAIN &&
	    (!state->is_first_interpreter || (state->is_line_known && !line)))
		return !walk__has_open_run(space) || walk__add_gap(space);
	return walk__add_frame(space, line);
}

/*
 * For the context in the object. A sub that has yet to reach its first statement is still at its
 * caller's, and is left out, unless the next frame shows that it has called itself.
 */
static __always_inline bool perl_take_call(const struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	struct perl_walk *state = perl_state(space);
	const bool is_sub = state->note.kind == PERL_SUB;

	state->body = is_sub ? walk__word(walk, state->sub) : 0;
	if (!state->is_leaf || state->statement != state->caller_statement)
		return (state->body || !is_sub) && perl_add_frame(walk);
	state->doubtful_index = space->count;
	state->doubtful_root = walk__word(walk, state->body + perl_layout(space)->at.sub_root);
	return walk__add_gap(space);
}

static __noinline long perl_next_stack(const struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	const struct perl_offsets *at = &perl_layout(space)->at;
	struct perl_walk *state = perl_state(space);

	if (!walk__read_object(walk, state->next_stack, at->stack_bytes))
		return 1;
	state->next_stack = object__u64(space, at->stack_previous);
	state->contexts = object__u64(space, at->stack_contexts);
	state->index = object__u32(space, at->stack_top);
	state->top_call = object__u32(space, at->stack_top_call);
	state->has_just_ended_run = false;
	return 0;
}

/* A block that C runs, as for sort, has a call of the interpreter but no frame. */
static __always_inline long perl_end_block(struct workspace *space)
{
	struct perl_walk *state = perl_state(space);

	/* If its last step is to call a sub, that has nowhere to return to either. */
	if (!state->has_just_ended_run && !walk__add_gap(space))
		return 1;
	walk__anchor(space, ANCHOR_NEXT_CALL);
	state->has_just_ended_run = false;
	return 0;
}

static long perl_next_context(uint32_t step, const struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	const struct perl_offsets *at = &perl_layout(space)->at;
	struct perl_walk *state = perl_state(space);

	if (state->index < 0)
		return state->next_stack ? perl_next_stack(walk) : 1;
	if (!walk__read_object(walk, state->contexts + (uint64_t)state->index * at->context_bytes,
			       at->context_bytes))
		return 1;
	const uint8_t flags = object__u8(space, 0), type = flags & at->type_mask;

	if (type == at->sort_type || type == at->defer_type ||
	    (type == at->sub_type && flags & at->sub_is_pattern)) {
		state->index--;
		return perl_end_block(space);
	}
	if (type == at->sub_type || type == at->format_type)
		state->note.kind = PERL_SUB;
	else if (type == at->eval_type && !(flags & at->eval_is_block))
		state->note.kind =
			object__u64(space, at->context_required) ? PERL_REQUIRE : PERL_EVAL;
	else {
		state->has_just_ended_run = false;
		state->index--;
		return 0;
	}
	state->sub = object__u64(space, at->context_sub);
	state->caller_statement = object__u64(space, at->context_statement);
	state->is_called_from_c = !object__u64(space, at->context_return);
	/* A context that is half made or half gone may have an earlier call's statement. */
	if (state->index > state->top_call || (state->note.kind == PERL_SUB && !state->sub)) {
		state->is_line_known = state->statement == state->caller_statement;
	} else {
		if (!perl_take_call(walk))
			return 1;
		state->is_line_known = true;
		state->has_just_ended_run = state->is_called_from_c;
		if (state->is_called_from_c)
			walk__anchor(space, ANCHOR_NEXT_CALL);
	}
	state->statement = state->caller_statement;
	state->is_leaf = false;
	state->index--;
	return 0;
}

static __noinline bool perl_find_interpreter(const struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	const struct perl_layout *layout = perl_layout(space);
	struct perl_walk *state = perl_state(space);
	const uint64_t locals = walk__thread_locals(walk, &layout->locals);
	const uint64_t first = layout->has_interpreters
				       ? walk__word(walk, space->bias + layout->first_interpreter)
				       : space->bias;
	const uint64_t interpreter =
		locals ? walk__word(walk, locals + layout->own_interpreter) : first;

	if (!locals && !space->is_first_thread)
		return false;
	state->is_first_interpreter = interpreter == first;
	state->statement = walk__word(walk, interpreter + layout->at.interpreter_statement);
	state->next_stack = walk__word(walk, interpreter + layout->at.interpreter_stack);
	return state->statement && state->next_stack;
}

static __always_inline void perl__walk(struct runtime_walk *walk)
{
	struct workspace *space = walk->space;
	struct perl_walk *state = perl_state(space);

	if (!perl_find_interpreter(walk)) {
		space->outcome = WALK_NO_THREAD;
		return;
	}
	state->index = -1;
	state->is_leaf = state->is_line_known = true;
	bpf_loop(PERL_MOST_CONTEXTS, perl_next_context, walk, 0);
	state->note.kind = PERL_MAIN;
	if (state->index >= 0 || state->next_stack || space->outcome == WALK_TOO_DEEP ||
	    !perl_add_frame(walk))
		return;
	walk__anchor(space, ANCHOR_OUTERMOST);
	space->outcome = WALK_WHOLE;
}
#endif
