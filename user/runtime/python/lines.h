/* CPython's tables from places in bytecode to lines, in each of their formats. */
#pragma once

#include "base/cursor.h"

/* `position` is as a frame has it: bytes, but in 3.10 instructions, and negative before the first.
 * Code that the compiler added has the line before it. Returns 0 if the table does not tell. */
uint32_t python_line_at(struct cursor table, unsigned minor_version, uint32_t first_line,
			int32_t position);
