/* Where Perl's frames belong among the native ones. */
#pragma once

#include "runtime/placement.h"

/* As runtime_stack__place. */
void perl_place_frames(const struct runtime_stack *stack, const struct unwound_stack *native,
		       size_t *places);
