/*
 * Names for one program's generated code, from its perf map and its jitdump file.
 *
 * For the recording thread: each call reads a bounded amount, and only what was appended. Make one
 * when a program first has a frame in anonymous code, or maps a jitdump file.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "binary/origin.h"

struct jit;

struct jit_program {
	uint64_t start; /* Of its exec or fork, also if that was before the recording. */
	const char *exe;
	/* Either or both may be NULL. */
	struct jit *forked_from;    /* Its parent's, which names the code that it inherited. */
	const struct jit *replaced; /* The same process's before the exec, whose lines are stale. */
};

/* Reads nothing yet. Takes copies and references of its own. */
struct jit *jit__new(const struct jit_program *program);
/* Accepts NULL. */
void jit__put(struct jit *jit);

/* Tells, once, where its files are; at a fork that is not yet known. If it has ended, end it again.
 * Until then it has only inherited names. `inner_pid` is in its own pid namespace. Takes a
 * reference to the root. */
void jit__place(struct jit *jit, struct origin origin, int32_t inner_pid);
/* The program mapped a jitdump file at `path`, as it saw it. */
void jit__add_dump(struct jit *jit, const char *path);
/* Call it once a round, before the round's first lookup; every exec up to `horizon` is known. True
 * if there are new names, so that addresses without one are worth another try. */
bool jit__refresh(struct jit *jit, uint64_t horizon);
/*
 * The program exited or made an exec at `time`. Call it as soon as that is known, before the
 * round's lookups, and for live programs when the recording ends. It reads the rest (Java writes
 * its map at exit) and releases the files and the root. Lookups go on working; refreshes do
 * nothing.
 */
void jit__end(struct jit *jit, uint64_t time);

/* The strings are valid until the next call on any jit. */
struct jit_symbol {
	uint64_t serial; /* Not 0. Differs for each piece of code that this jit can name. */
	uint64_t start;
	const char *name;
	const char *file; /* Of the address, not of the function; "" and 0 if unknown. */
	uint32_t line;
};

/* The code that was at `address` at `time`. */
bool jit__find(const struct jit *jit, uint64_t address, uint64_t time, struct jit_symbol *symbol);

/* How many lines of its perf map could not be read, since the last call. */
uint64_t jit__take_unreadable_lines(struct jit *jit);
