/* What a run of instructions does to the registers and the stack, in terms of how it found them. */
#pragma once

#include "unwind/machine.h"

enum {
	PATH_SLOTS = 32
};

struct stack_slot {
	struct location address, value;
};

/*
 * Locations are based on the registers at the path's start. Code that realigns its stack reloads
 * the stack pointer from memory: REGISTER_CFA stands for that word, and `reloaded` says where it
 * is.
 */
struct path {
	const struct machine *machine;
	uint64_t pc;
	struct location registers[REGISTER_COUNT];
	struct location reloaded;
	struct location sp_at_call; /* At the latest one. */
	uint64_t stored;	    /* The registers whose first values it has put anywhere. */
	size_t slot_count;
	struct stack_slot slots[PATH_SLOTS];
};

struct path path__start(const struct machine *machine, uint64_t pc);
/* Moves on to the next instruction in memory. False if the path cannot be a real one. */
bool path__run(struct path *path, const struct instruction *instruction);
/* The same for a call that is known to return, and so need not be aligned. It keeps `kept`. */
void path__pass_call(struct path *path, uint8_t size, uint64_t kept);
/* The word at a location, as the path has left it. */
struct location path__load(struct path *path, struct location address);
/* What a call does that has just returned; false as above. */
bool path__note_call(struct path *path);
/* False if the stack pointer at the path's calls contradicts one at `sp`, since the ABI has both
 * aligned. That is how a path shows that it ran past a call that never returns. */
bool path__is_aligned_with(const struct path *path, struct location sp);
