/* What is known of the runtimes that generate code. */
#pragma once

#include <stdint.h>

struct runtime {
	const char *advice; /* How to make it name its code. */
	uint64_t line_bias; /* What it adds to the addresses of lines in a jitdump. */
};

/* By the name of its program; NULL for any other. */
const struct runtime *runtime_of(const char *exe);
