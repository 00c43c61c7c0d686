/* What BPF has told of some V8 code: see `enum v8_part_kind`. */
#pragma once

#include "base/cursor.h"
#include "base/vector.h"
#include "bpf/runtime/v8.h"
#include "runtime/code_memory.h"

struct v8_script {
	uint64_t object;
	uint32_t id;
	int32_t first_line; /* From 0. */
	struct buffer name;
	struct v8_part source, excerpt;
	uint64_t excerpt_address; /* Of its characters, in what was sent. */
};

struct v8_function {
	struct buffer name;
	uint32_t start;
	struct v8_part positions;
	size_t script; /* An index, plus one; 0 for a builtin. */
};

/* Zero it first. */
struct v8_description {
	enum v8_tier tier;
	struct v8_part tables[V8_FIRST_POINT + 1]; /* By kind. */
	VECTOR(struct v8_function) functions;
	VECTOR(struct v8_script) scripts;
};

bool v8_description__read(struct v8_description *description, const struct code_memory *memory);
void v8_description__free(struct v8_description *description);

/* As much of a table as was sent, which is put in `bytes`. The cursor has failed if none was. */
struct cursor v8_part__table(const struct v8_part *table, const struct code_memory *memory,
			     struct buffer *bytes);
