/* A unit's line table. */
#pragma once

#include "base/string_pool.h"
#include "binary/dwarf/ranges.h"

struct source_position {
	uint32_t file, line;
	bool known;
};

struct line_table;

/* Runs the unit's line program, and sets `positions[i]` for each wanted address `i` that it covers.
 * What is returned names the files, and lives no longer than the unit. */
struct line_table *line_table__run(const struct unit *unit, struct address_set wanted,
				   struct source_position *positions);
void line_table__free(struct line_table *table);

/* A file's whole path, kept in `strings`; "" if it is unknown. */
const char *line_table__path(struct line_table *table, uint64_t file, struct string_pool *strings);
