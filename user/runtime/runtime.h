/*
 * A language runtime, as the rest of the program sees it. bpf/runtime_list.h lists them, and
 * docs/architecture.md tells how their frames get into a stack.
 */
#pragma once

#include "base/string_pool.h"
#include "binary/exports.h"
#include "runtime/code_memory.h"
#include "runtime/process_memory.h"
#include "unwind/stepper.h"

struct runtime_stack;

/* What is known of a binary that holds a runtime. Addresses are its link-time ones. */
struct runtime_file {
	const struct runtime *runtime;
	char version[32]; /* For people; "" if it is not known. */
	bool is_readable; /* Whether the version and the build are ones that bpfthr knows. */
	/* The function that C calls to run the language, so that a stack with a call of it must
	 * have the language's frames. A runtime without one gives an empty range anywhere in its
	 * code. */
	struct address_range entry;
	/* If that jumps to code in shared memory, which then runs in its frame: a place in its
	 * body. */
	uint64_t host;
	/* If it is linked into another program, which code is its own, in order. Else empty. */
	VECTOR(struct address_range) own_code;
	bool (*is_own)(
		const char *name); /* `recognize` sets this, to have that found by symbols. */
	struct runtime_use use; /* The runtime fills in `layout`, for its walker and for itself. */
};

/* A function of the language, and a place in it. */
struct language_frame {
	const char *name;
	const char *file; /* "" if it is not known, as a line of 0 is not. */
	uint32_t line;
};

/* A zeroed list is empty. The strings belong to it. */
struct named_frames {
	VECTOR(struct language_frame) frames;
	struct string_pool strings;
};

void named_frames__add(struct named_frames *named, const char *name, const char *file,
		       uint32_t line);
void named_frames__free(struct named_frames *named);

/*
 * For a runtime whose frames are on the native stack, and whose tables keep still long enough to be
 * read after the sample. A state is one program's, and only one thread at a time uses it.
 */
struct runtime_stepping {
	bool needs_no_memory; /* It goes by the stack alone, so it serves programs that are gone. */
	/* At the program's first sample, which may come before the runtime has started. The
	 * arguments outlast the state. `bias` makes the file's addresses the process's. */
	void *(*open)(const struct runtime_file *file, const struct process_memory *memory,
		      uint64_t bias);
	void (*close)(void *state);
	/* What was read before `step->time` may have been replaced by then, and what is read now
	 * may have replaced what ran. Once the program is gone, only what was kept is known. */
	enum step_outcome (*step)(void *state, struct generated_step *step);
	/* Adds the functions that a step found, innermost first, or a stub's name. The answer is
	 * kept, so a state must never give the same numbers to other code. False if it is not
	 * known. */
	bool (*name)(void *state, const struct stepped_code *code, struct named_frames *named);
	/* Optional, and called often: all that was stepped has been named, so it may be forgotten.
	 */
	void (*trim)(void *state);
	/* Optional: where the process has counts that tell when code may have been freed. Once this
	 * gives true, most snapshots have them as they were at the sample. */
	bool (*watch)(void *state, uint64_t addresses[WATCHED_COUNTS]);
};

struct runtime {
	const char *language; /* As profiles have it: "python". */
	const char *title;    /* "Python" */
	const char *program;  /* What its program and its library are called: "python". */
	const char *versions; /* Those that can be read: "3.9 to 3.15". */
	/* Fills in a zeroed `file` if the binary holds this runtime. Every mapped file is tried, so
	 * any other must be turned down in a few reads. */
	bool (*recognize)(const struct exports *exports, struct runtime_file *file);
	/* Adds the functions at a position that the walker gave, innermost first, which is none for
	 * a frame that the language hides. False if the memory, which is untrusted, does not tell.
	 */
	bool (*name)(const struct runtime_file *file, const struct code_memory *memory,
		     uint32_t position, struct named_frames *named);
	/* Optional: in place of runtime_stack__place, if calls do not match runs one to one. */
	void (*place)(const struct runtime_stack *stack, const struct unwound_stack *native,
		      size_t *places);
	const struct runtime_stepping *stepping; /* Optional. Without a walker, so is `name`. */
};

/* NULL past the last. */
const struct runtime *runtime_at(size_t index);

/* NULL if the binary holds no runtime. */
struct runtime_file *runtime_file__recognize(const struct exports *exports);
/* Accepts NULL. */
void runtime_file__free(struct runtime_file *file);

bool runtime_file__owns(const struct runtime_file *file, uint64_t address);
/* Sets `own_code` to what lies between global functions that have its names. That is slow, and is
 * done only once. */
void runtime_file__find_own_code(struct runtime_file *file, struct binary *binary);
