#pragma once

#include "runtime/v8/description.h"

/* The line of a character of a script, whose file is at `path` if it has one; 0 if it is not known.
 */
uint32_t v8_script__line_at(const struct v8_script *script, const struct code_memory *memory,
			    const char *path, uint32_t character);
