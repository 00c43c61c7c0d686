/* DWARF expressions, as call frame information uses them. */
#pragma once

#include "base/cursor.h"
#include "unwind/frame.h"

/* Starts with the frame's CFA on the stack, if that is known. Sets frame->failure on failure. */
bool expression__evaluate(struct cursor code, struct frame *frame, uint64_t *result);
