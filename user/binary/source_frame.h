/* What names a piece of code. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	MOST_INLINED_FRAMES = 255
};

/* Unknown strings are "". The frames of one address go from the innermost function outwards. */
struct source_frame {
	const char *symbol;
	const char *file;
	uint32_t line;
	bool overrides_symbol; /* DWARF's name says more than the symbol table's. */
};
