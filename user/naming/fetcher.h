/*
 * Asks libdebuginfod for one file at a time, on a thread that can be left behind. Some versions of
 * the library cannot be interrupted until a server answers, which may take minutes.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct fetcher;

/* The library must be loaded before any fetcher is made. Logs its failure. */
int fetchers_load(void);

struct fetcher *fetcher__new(void);
/* Gives up an unfinished request, and returns within two seconds. Accepts NULL. */
void fetcher__free(struct fetcher *fetcher);

enum fetch_kind {
	FETCH_DEBUG_FILE,
	FETCH_EXECUTABLE,
	FETCH_SOURCE,
};

/* The previous request must have ended. `path` says which source file; other kinds ignore it. */
void fetcher__request(struct fetcher *fetcher, enum fetch_kind kind, const char *build_id,
		      const char *path);

struct fetch_state {
	long bytes, total; /* The total is 0 while it is unknown. */
	bool has_ended;
	int fd; /* Once it has ended: the caller's, or a negative errno. */
};

/* Waits for the request to end, for `duration` at the most. */
struct fetch_state fetcher__await(struct fetcher *fetcher, uint64_t duration);
