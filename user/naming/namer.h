/*
 * Names a recording's locations on a thread of its own, so that slow work never stalls the rings.
 *
 * A location is named from symbol tables within a fraction of a second, which a killed recorder
 * keeps. DWARF's inlined functions and lines replace that later, in one pass for each binary. A
 * container's binaries and root are released within about ten seconds of their last request.
 */
#pragma once

#include <stdint.h>

#include "binary/binary.h"
#include "binary/origin.h"
#include "profile/writer.h"

struct namer;

/* `debug_dirs` ends with NULL, may be NULL, and is copied. Its threads block all signals. */
struct namer *namer__new(const char *const *debug_dirs);
/* Answers what is left and runs the callbacks first. Accepts NULL. */
void namer__free(struct namer *namer);

struct name_request {
	struct profile_writer *writer; /* Gets the answer. */
	uint32_t location;
	struct binary *binary;
	uint64_t address; /* Link-time. For a return address, the one before it. */
	const char *path; /* As the process saw it; with `origin`, it leads to debug files. */
	struct origin origin;
};

/* Never waits, and takes copies and references of its own. With a million requests unanswered, the
 * location stays unnamed and the profile gets a note. */
void namer__request(struct namer *namer, const struct name_request *request);
/* Requests gather until this wakes the naming thread. */
void namer__begin_work(struct namer *namer);
/* Returns once the work that was begun has its names from symbol tables, or at `deadline`. */
void namer__await_first_answers(struct namer *namer, uint64_t deadline);

/* Calls `callback` on the naming thread once all earlier requests have their last answer, so that
 * it may close their writer. Callbacks run in order. */
void namer__then(struct namer *namer, void (*callback)(void *closure), void *closure);

/* Returns when a callback given now would be called. */
void namer__wait(struct namer *namer);

/* From now on nothing waits for debuginfod; for a user who will not. Safe in a signal handler. */
void namer__hurry(struct namer *namer);
/* Soon frees everything that can be read again. */
void namer__drop_caches(struct namer *namer);
