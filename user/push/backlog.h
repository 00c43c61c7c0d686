/*
 * The files that one server has yet to get, oldest first. Each has a mark, "unsent/PROTOCOL/NAME"
 * in the daemon's folder, so that a restart carries on where it stopped. A mark that cannot be
 * written, as on a full disk, costs only that. No link within the folder is followed to a mark,
 * since the folder may be a user's. The caller serialises calls.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vector.h"
#include "push/lanes.h"

struct unsent_file {
	char *name;
	bool closed, being_sent;
	int mark_error; /* Why it has no mark, or 0. */
	struct lane_progress lanes[PUSH_LANES];
	uint64_t rejected_samples;
};

struct backlog {
	const char *directory, *protocol;
	VECTOR(struct unsent_file *) files;
};

/* Finds the marks of earlier runs, and borrows both strings. Logs a failure. Free the backlog
 * either way. */
int backlog__open(struct backlog *backlog, const char *directory, const char *protocol);
void backlog__free(struct backlog *backlog);

/* The file of that name, which is added if it is new. */
struct unsent_file *backlog__add(struct backlog *backlog, const char *name);
/* The oldest file that is closed, or NULL. */
struct unsent_file *backlog__next(const struct backlog *backlog);
size_t backlog__closed_count(const struct backlog *backlog);

/* Needs no serialising, as long as the file stays in the backlog. */
void backlog__save_progress(const struct backlog *backlog, const struct unsent_file *file);
/* Frees `file`. */
void backlog__remove(struct backlog *backlog, struct unsent_file *file);

/* Each file looked for is a system call, and the folder's limits take the oldest first. */
enum backlog_search {
	BACKLOG_OLDEST, /* Up to the first that is still there. */
	BACKLOG_ALL,
};

/* Removes the closed files that have been deleted, unless being sent, and returns how many. */
size_t backlog__remove_deleted(struct backlog *backlog, enum backlog_search search);
