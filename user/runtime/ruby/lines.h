/* The line of a position in Ruby's instructions. */
#pragma once

#include "bpf/runtime/ruby.h"
#include "runtime/code_memory.h"

/* 0 if it is not known. `entry_bytes` is the size of each of the note's lines. */
uint32_t ruby_line_at(const struct code_memory *memory, const struct ruby_note *note,
		      size_t entry_bytes, uint32_t position);
