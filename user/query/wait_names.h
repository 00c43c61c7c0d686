/*
 * What the names of a wait's innermost user functions say that it is for. Only a function's own
 * name counts, not its scope or its template arguments, so the way that names are shown does not.
 */
#pragma once

#include "query/functions.h"

struct wait_names {
	const char *lock_function; /* The innermost that is named for a lock, or NULL. */
	bool lock_is_machinery;	   /* So a stack may not show it. */
	bool acquires_lock;	   /* One is named for taking a lock, or for waiting on one. */
	bool receives_work; /* One is named for receiving or accepting, or takes from a queue. */
	bool takes_from_queue;
};

/* Set `profile`, which must outlive it, in a zeroed one to begin. */
struct wait_namer {
	const struct profile *profile;

	/* Private. */
	struct functions *functions;
	struct frame_list frames;
	VECTOR(uint8_t) function_marks, stack_verdicts;
};

void wait_namer__free(struct wait_namer *namer);
/* The profile's functions by their short names, with machinery folded. They live as long as the
 * namer. */
struct functions *wait_namer__functions(struct wait_namer *namer);
struct wait_names wait_namer__read(struct wait_namer *namer, uint32_t stack);
/* A wait's kind as views show it. The kernel sees only I/O in a lock that is built on a pipe or on
 * epoll, as PostgreSQL's are. */
enum wait_kind wait_namer__kind_of(struct wait_namer *namer, uint32_t stack, enum wait_kind kind);
/* Whether that has made a lock of some I/O at this stack. */
bool wait_namer__has_corrected(const struct wait_namer *namer, uint32_t stack);
