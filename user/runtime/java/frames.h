/* Stepping a frame in HotSpot's code cache. */
#pragma once

#include "runtime/java/jvm.h"

/* The id of a frame's code is its scope's number, after all that were dropped; 0 if unknown. */
enum step_outcome jvm__step(void *state, struct generated_step *out);
