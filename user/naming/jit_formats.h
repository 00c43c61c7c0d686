/* The two formats in which runtimes tell of their code, as Linux's tools/perf documents them. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "naming/jit_code.h"

struct perf_map {
	uint64_t unreadable_lines;
};

/* Adds the whole lines of a perf map, written no earlier than `since`, and the last of them at
 * `last`. Gives the bytes used. */
size_t perf_map__parse(struct perf_map *map, struct cursor text, uint64_t since, uint64_t last,
		       struct jit_code *code);

/* A zeroed one is at the start of its file. */
struct jitdump {
	bool has_header;
	bool has_our_clock;
	uint64_t line_bias;	  /* What the runtime adds to the addresses of lines. */
	struct buffer debug_info; /* The record of lines that the next code may have. */
};

/* The same for a jitdump's whole records. `since` is for a dump on another clock. */
size_t jitdump__parse(struct jitdump *dump, struct cursor in, uint64_t since,
		      struct jit_code *code);
/* Back to the start of the file; frees what it holds. */
void jitdump__reset(struct jitdump *dump);
