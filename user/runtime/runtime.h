/*
 * A language runtime, as the rest of the program sees it. bpf/runtime_list.h lists them, and
 * docs/architecture.md tells how their frames get into a stack.
 */
#pragma once

#include "base/string_pool.h"
#include "binary/exports.h"
#include "runtime/code_memory.h"

struct address_range {
	uint64_t start, end;
};

/* What is known of a binary that holds a runtime. Addresses are its link-time ones. */
struct runtime_file {
	const struct runtime *runtime;
	char version[32]; /* For people; "" if it is not known. */
	bool is_readable; /* Whether the version and the build are ones that bpfthr knows. */
	/* The function that C calls to run the language, so that a stack with a call of it must
	 * have the language's frames. A runtime without one gives an empty range anywhere in its
	 * code. */
	struct address_range entry;
	/* If it is linked into another program, which code is its own, in order. Else empty. */
	VECTOR(struct address_range) own_code;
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
};

/* NULL past the last. */
const struct runtime *runtime_at(size_t index);

/* NULL if the binary holds no runtime. */
struct runtime_file *runtime_file__recognize(const struct exports *exports);
/* Accepts NULL. */
void runtime_file__free(struct runtime_file *file);

bool runtime_file__owns(const struct runtime_file *file, uint64_t address);
/* For `recognize`: sets `own_code` to what lies between global functions that have its names. */
void runtime_file__find_own_code(struct runtime_file *file, struct binary *binary,
				 bool (*is_own)(const char *name));
