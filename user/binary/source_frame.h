/* What names a piece of code. */
#pragma once

#include <stdint.h>

#include "base/vector.h"

enum {
	MOST_INLINED_FRAMES = 255
};

/* Unknown strings are "". */
struct source_frame {
	const char *symbol;
	const char *file;
	uint32_t line;
};

/* The frames of one address go from the innermost inlined function outwards. */
typedef VECTOR(struct source_frame) source_frames;
