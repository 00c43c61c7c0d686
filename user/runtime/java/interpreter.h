/* The frames of HotSpot's interpreter. */
#pragma once

#include "runtime/java/exits.h"

/* As exit__take. A frame that is not whole yet, or any more, is a stub; else it has a scope, which
 * is 0 if it cannot be read. */
bool interpreter__leave(const struct java_step *step, uint32_t *scope, bool *is_stub);

/* For code that a method's caller has just entered, or is on its way to. */
bool interpreter__leave_entry(const struct java_step *step);
/* The register in which such code has the caller's stack pointer. */
unsigned interpreter__sender_register(const struct java_step *step);
