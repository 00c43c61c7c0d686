/*
 * A file's tally, cut into a lane for each request that is made at once. The same tally is always
 * cut the same way, so a few counts for each lane say what is left to send.
 */
#pragma once

#include "push/uploader.h"

struct lane_progress {
	uint64_t next_cell; /* The lane's cells before it are delivered, or refused for good. */
	uint64_t pieces;    /* The requests that those took. */
};

struct lanes {
	struct batch all;
	struct lane_progress *progress; /* The caller's, PUSH_LANES of them. */
	size_t starts[PUSH_LANES + 1];	/* A lane ends where the next starts. */
};

/* Gives each lane about as many whole series. */
struct lanes lanes__cut(struct batch all, struct lane_progress *progress);
/* The next upload of each lane that has cells left. Returns how many. */
size_t lanes__list_uploads(const struct lanes *lanes, struct upload uploads[PUSH_LANES]);
/* Moves past the cells that one of those has settled. */
void lanes__advance(struct lanes *lanes, const struct upload *upload);
