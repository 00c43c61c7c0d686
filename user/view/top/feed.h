/*
 * The way from the recorder to `top`: nameless temporary files, which the recorder writes and the
 * viewing thread follows. The two share only a few atomic words, so neither waits for the other.
 * A file whose tables have grown large is replaced by a new one, and kept only for saving.
 */
#pragma once

#include "profile/writer.h"
#include "view/top/standings.h"

struct top_feed;

/* Failures are logged. */
int top_feed__new(struct top_feed **feed);
/* Accepts NULL. */
void top_feed__free(struct top_feed *feed);

/* For the recorder's thread: the next file to write, which it takes, or -1 if none is due. */
int top_feed__take_file(struct top_feed *feed);
/* A recorder_file_closed; any thread. */
void top_feed__file_closed(const struct profile_totals *totals, void *feed);
/* From either thread. */
void top_feed__ask_to_end(struct top_feed *feed);
bool top_feed__is_asked_to_end(const struct top_feed *feed);
/* From the recorder's thread, once it has stopped and all files are closed. */
void top_feed__end(struct top_feed *feed);

struct feed_state {
	/* One for each event, in the order asked for, and last the waits. Never empty. */
	VECTOR(struct standings) events;
	const char *target;
	uint64_t elapsed_ns, recent_ns; /* What the standings cover in all, and as SPAN_RECENT. */
	uint64_t samples, lost_samples;
	uint64_t ticks; /* How often SPAN_RECENT has moved on. */
	bool ended;
};

static inline bool feed_state__has_waits(const struct feed_state *state)
{
	return vector_last(&state->events)->measure.kind == MEASURE_OFF_CPU;
}

/* The rest is for the viewing thread. The state is the feed's, and changes only in this call. */
const struct feed_state *top_feed__update(struct top_feed *feed);

/* Told of finished files, oldest first, and whether older ones had to be dropped. */
typedef void feed_saver(const int *fds, size_t count, bool is_all);

/* Finishes the present file; a later update then calls `save`. */
void top_feed__save(struct top_feed *feed, feed_saver *save);
