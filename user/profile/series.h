/*
 * The names of rotated files: bpfthr-20261225T031200.000Z-1a2b3c4d.data. They give a file's start
 * and its series, in which each file has ended by the time the next begins. So a listing is enough
 * to tell which files a period needs.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"

/* Whether two readings of clock_unix_offset() differ by more than their error. */
static inline bool clock_was_set(uint64_t unix_offset, uint64_t later_unix_offset)
{
	const uint64_t error = 50 * MILLISECOND;

	return later_unix_offset - unix_offset + error > 2 * error;
}

struct series_name {
	uint64_t start_unix_ns; /* Only its milliseconds are kept. */
	uint32_t series;
};

/* The caller frees it. */
char *series_name__format(struct series_name name);
bool series_name__parse(const char *text, struct series_name *name);
