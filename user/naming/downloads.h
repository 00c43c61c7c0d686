/*
 * Debug files from the servers in DEBUGINFOD_URLS, a few at a time, on threads of their own.
 *
 * A transfer is given up when nothing arrives for DEBUGINFOD_TIMEOUT seconds, or 10 by default.
 * After that, the servers are left alone for a minute, so that waits do not add up. As in elfutils,
 * zero or less means no timeout.
 */
#pragma once

#include "naming/fetcher.h"

struct downloads;

/* NULL if no server is configured. `wake`, unless it is NULL, is called from another thread
 * whenever a download has ended. */
struct downloads *downloads__new(void (*wake)(void *closure), void *closure);
/* Gives up what is left. Accepts NULL. */
void downloads__free(struct downloads *downloads);

/* `path` is the binary's, for messages. */
void downloads__start(struct downloads *downloads, const char *build_id, const char *path,
		      void *tag);

struct download_result {
	void *tag;
	int fd; /* The caller's; negative if the file could not be had. */
};

/* Takes an ended download. With `wait`, false means that none is left. */
bool downloads__take(struct downloads *downloads, bool wait, struct download_result *result);

/* Downloads one file while nothing else is under way, and waits for it. `path` is the binary's, or
 * the source file's. Gives a descriptor or a negative errno, also for NULL. */
int downloads__fetch(struct downloads *downloads, enum fetch_kind kind, const char *build_id,
		     const char *path);

/* From any thread, and safe in a signal handler. */
void downloads__cancel(struct downloads *downloads);
/* Whether someone is waiting, and should see the progress on a terminal. */
void downloads__show_progress(struct downloads *downloads, bool shown);
