/* The tables that lead from a place in V8's code to one in the source. They are untrusted. */
#pragma once

#include "base/cursor.h"

/* In place of a character. */
#define V8_PROLOGUE UINT32_MAX
#define V8_NOWHERE (UINT32_MAX - 1)

struct v8_position {
	uint32_t character;
	uint32_t inlining; /* Its number, plus one; 0 in the code's own function. */
};

/*
 * The last entry at or before an offset in bytecode or optimized code. False if the table is bad,
 * or if `is_cut` and it ends too soon.
 */
bool v8_position_at(struct cursor table, bool has_flags, bool is_cut, int32_t offset,
		    struct v8_position *position);

/* Moves to where it was inlined. `function` gets the callee's number, plus one, or 0 for recursion.
 */
bool v8_position__leave_inlined(struct v8_position *position, struct cursor inlinings,
				uint32_t *function);

/* The bytecode offset for one in baseline code; -1 before the first, and less if it cannot be told.
 * `sizes` has each bytecode's, for each of the three widths of operands. */
int32_t v8_bytecode_at(struct cursor lengths, struct cursor bytecode, struct cursor sizes,
		       uint32_t offset);
