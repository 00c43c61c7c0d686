/*
 * Leaving a stub by doing what its last instructions will do to the stack and frame pointers. That
 * works even for one which has realigned its stack and uses every register, as ciphers do.
 */
#pragma once

#include "runtime/java/exits.h"

/* As exit__take, for code that is never freed. */
bool tails__take(const struct java_step *step);
