/* What V8 keeps about the calls in optimized code, so that it can give that code up. Untrusted. */
#pragma once

#include "base/cursor.h"

enum {
	V8_DEEPEST_INLINING = 64
};

struct v8_safepoints {
	struct cursor entries;
	uint32_t count;
	uint8_t pc_size, index_size, rest_size;
};

struct v8_safepoints v8_safepoints__open(struct cursor table, size_t count_offset, bool is_maglev);
/* For a return that was redirected to an exit, the offset that it had; any other is unchanged. */
uint32_t v8_safepoints__original_return(struct v8_safepoints safepoints, uint32_t offset);

/* Of Maglev's code in V8 13.6, which has nothing else to tell what was inlined. */
struct v8_deopt_data {
	struct v8_safepoints safepoints;
	struct cursor points, translations;
	uint32_t first_point;
};

/* Outermost first, and never empty. */
struct v8_inlined_stack {
	size_t depth;
	struct v8_inlined_frame {
		uint32_t literal; /* The function's number among those that were inlined. */
		int32_t offset;	  /* In its bytecode; less than -1 if that is not known. */
	} frames[V8_DEEPEST_INLINING];
};

/* It is exact where a call returns. Elsewhere it has what the calls on either side share. */
bool v8_deopt_data__stack_at(const struct v8_deopt_data *data, uint32_t offset,
			     struct v8_inlined_stack *stack);
