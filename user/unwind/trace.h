/*
 * Rules for code that has no unwind data, worked out from its instructions: the compiler's start-up
 * helpers, the PLTs of lld and mold, musl, and assembly such as GMP's.
 *
 * Any path from an instruction to a return shows where the return address and the saved registers
 * are, because the function itself is about to fetch them. In one that never returns, a path from
 * its first instruction shows where it put them.
 */
#pragma once

#include "unwind/code.h"

/* Each fills in a zeroed rule, or returns false and leaves it. Their work is bounded. */
bool rule__from_epilogue(struct rule *rule, struct code *code, uint64_t pc, enum arrival arrival);
bool rule__from_prologue(struct rule *rule, struct code *code, uint64_t pc, enum arrival arrival);
/* As from a prologue, but only in a function that goes on to switch stacks. */
bool rule__from_switch(struct rule *rule, struct code *code, uint64_t pc, enum arrival arrival);
/* As from a prologue, in a function that is known to begin at `start`. */
bool rule__from_start(struct rule *rule, struct code *code, uint64_t start, uint64_t pc,
		      enum arrival arrival);
/* As from an epilogue, for code that breaks conventions: it calls with its stack out of line, or
 * leaves by a jump through a register. It costs more, so it is for when that has failed. */
bool rule__from_unusual_epilogue(struct rule *rule, struct code *code, uint64_t pc,
				 enum arrival arrival);

/* For generated code, of which only the next `size` bytes are known. If they go on to build a frame
 * record or to return, the frame pointer may still, or again, be the caller's. */
bool rule__from_next_instructions(struct rule *rule, const struct machine *machine,
				  const uint8_t *bytes, size_t size);

/* Whether `pc` is in the straight run of code at which the kernel starts the program. */
bool code__is_entry(struct code *code, uint64_t pc, enum arrival arrival);
