/* The places before some address at which a function may start, since another may end there. */
#pragma once

#include "unwind/code.h"

enum {
	MAX_STARTS = 48
};

struct starts {
	size_t count; /* The array is a ring. */
	uint64_t addresses[MAX_STARTS];
};

/* The last few up to `last`. */
struct starts starts__find(struct code *code, uint64_t last);

/* From the nearest, which is 0. Returns 0 past the furthest. */
static inline uint64_t starts__get(const struct starts *starts, size_t back)
{
	return back < starts->count && back < MAX_STARTS
		       ? starts->addresses[(starts->count - 1 - back) % MAX_STARTS]
		       : 0;
}
