/*
 * A profile's code as people think of it: functions with the names that views show, and stacks as
 * lists of them. Names are worked out on first need.
 * They are untrusted bytes, and live as long as the table.
 */
#pragma once

#include "binary/demangle.h"
#include "profile/profile.h"
#include "query/amount.h"
#include "query/folding.h"

enum function_kind {
	FUNCTION_NAMED,
	FUNCTION_UNNAMED, /* Shown as "postgres+0x1a2b30", by its start, or "[unnamed perl code]".
			   */
	FUNCTION_CUT,	  /* "[cut: copy limit]", where a stack's outer frames are missing. */
	FUNCTION_MARKER,  /* "[waiting: lock]", or "[no stack]" for one without frames. */
};

/* Code with one shown name and one module path is one function. */
struct function {
	enum function_kind kind;
	bool kernel, library;
	const char *name; /* A language's anonymous code has its file too: "<module> in app.py". */
	const char *bare_name; /* Without that, for where the module stands beside it. */
	const char *language;  /* NULL but for a language frame. */
	const char *module; /* Its path, which for a language is the source's; "" if it has none. */
	const char *short_module; /* The file's name, and for a source what tells it from others. */
	const char *file;	  /* Of the first frame that had one, or "". */
};

/* Whether it stands for no code. */
static inline bool function__is_marker(const struct function *function)
{
	return function->kind == FUNCTION_CUT || function->kind == FUNCTION_MARKER;
}

struct function_frame {
	uint32_t function;
	uint32_t location;	   /* In the profile; 0 for a marker. */
	const char *symbol, *file; /* As the binary has them, or "". */
	uint32_t line;
	bool inlined;	/* Into the next frame. */
	uint8_t traits; /* Of enum frame_trait; none for a marker. */
};

struct frame_list {
	struct function_frame *items;
	size_t count, capacity;
};

struct functions;

/* The arguments must outlive the table. */
struct functions *functions__new(const struct profile *profile, enum name_style style,
				 const struct folding *folding);
/* Accepts NULL. */
void functions__free(struct functions *functions);

/* To be called when the profile has grown, or its locations were renamed. */
void functions__catch_up(struct functions *functions);

/* Ids are dense, from 1 up to but not including this, which grows as stacks are expanded. */
uint32_t functions__limit(const struct functions *functions);
/* Valid as long as the table. */
const struct function *functions__get(const struct functions *functions, uint32_t id);

/* Appends a location's frames, of which there is at least one, innermost first. */
void functions__add_location(struct functions *functions, uint32_t location,
			     struct frame_list *frames);
/*
 * Replaces `frames` with a stack's, leaf first, less those that are folded away. A cut stack ends
 * with a FUNCTION_CUT frame, and one with no frames is a single marker, so the list is never empty.
 * Release it with vector_free.
 */
void functions__expand(struct functions *functions, uint32_t stack, struct frame_list *frames);
/* The same, but a wait's frames begin with a marker of its kind. */
void functions__expand_activity(struct functions *functions, uint32_t stack, unsigned activity,
				struct frame_list *frames);

/* As functions__expand, with nothing folded away. */
void functions__expand_all(struct functions *functions, uint32_t stack, struct frame_list *frames);
/* Frames with this shown name are no longer folded away, and nor is what they call, so that their
 * self time is their own. */
void functions__reveal(struct functions *functions, const char *name);

/* The index of the innermost frame outside the kernel, or else of the innermost function. */
size_t functions__first_user_frame(const struct functions *functions,
				   const struct frame_list *frames);

/* The FUNCTION_CUT function for `end`, or "[no stack]" if that is no cut. */
uint32_t functions__end_marker(struct functions *functions, enum stack_end end);
uint32_t functions__wait_marker(struct functions *functions, enum wait_kind kind);

/* Whether it is what a language calls code that has no name: "<module>", "{closure}". */
static inline bool name_is_anonymous(const char *name)
{
	return *name && strchr("<{(", *name);
}

/* Up to what a compiler adds to the name of a function's copy or part, such as ".isra.0". */
size_t length_without_clone_suffix(const char *name);
