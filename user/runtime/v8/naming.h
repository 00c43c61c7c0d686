#pragma once

#include "runtime/runtime.h"

/* As `name` in `struct runtime`. */
bool v8_name(const struct runtime_file *file, const struct code_memory *memory, uint32_t position,
	     struct named_frames *named);
