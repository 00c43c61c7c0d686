/*
 * The instructions by which functions return, found by following their code. A probe in the middle
 * of an instruction would corrupt the program, so only what the code leads to is believed.
 */
#pragma once

#include "base/table.h"
#include "binary/plt.h"
#include "unwind/code.h"

/* Zero it, and fill in the first four. Tables go by link-time address. */
struct code_map {
	struct code code;
	struct table entries; /* Sizes plus one, of functions that are followed on their own. */
	struct table copiers; /* The functions that return their first argument. */
	struct table
		exports; /* Addresses, by the hash of a name. A file calls its own by name too. */

	struct table exits;   /* Each one's enum site_role. */
	struct table targets; /* Of jumps. */

	/* Private. */
	size_t decoded;
	struct cfi *cfi;
	struct plt plt;
	struct string_pool names;
};

/* Follows the function at `start`, with its tail calls, and adds to the targets and exits. */
void code_map__follow(struct code_map *map, uint64_t start, bool wants_exits);
void code_map__free(struct code_map *map);

bool returns_first_argument(const char *function);
