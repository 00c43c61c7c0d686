/* What is known of the programs that write perf maps and jitdump files. */
#pragma once

#include <stdint.h>

struct jit_writer {
	uint64_t line_bias; /* What it adds to the addresses of lines in a jitdump. */
};

/* By the name of its program; NULL for any other. */
const struct jit_writer *jit_writer_of(const char *exe);
