/* Telling a label within hand-written code from one that begins a function. */
#pragma once

#include "binary/binary.h"

/* Whether the code from `start` on falls through to `label`, or branches to it on a condition.
 * False if it cannot tell. */
bool code_runs_into(struct binary *binary, uint64_t start, uint64_t label);
