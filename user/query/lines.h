/* One function's time by source line. */
#pragma once

#include "query/tally.h"

struct source_line {
	const char *file; /* "" where there is no line information. */
	uint32_t line;
	uint32_t module;	   /* Of its first frame. */
	bool follows_dropped;	   /* So the lines before it are not all without time. */
	struct amount self, total; /* `total` includes what the line calls or has inlined. */
};

struct source_lines {
	VECTOR(struct source_line) lines; /* By file, then line. */
	size_t dropped_count;
};

void source_lines__build(struct source_lines *lines, const struct query *query,
			 const struct tally *tally, const char *name);
/* Drops all but the `count` lines with the largest totals. */
void source_lines__keep_hottest(struct source_lines *lines, size_t count);
void source_lines__free(struct source_lines *lines);
