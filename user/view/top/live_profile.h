/*
 * The way from the recorder to `top`: nameless temporary files, which the recorder writes and the
 * viewing thread follows. The two share only a few atomic words, so neither waits for the other.
 * A file whose tables have grown large is replaced by a new one, and kept only for saving.
 */
#pragma once

#include "profile/writer.h"
#include "view/top/running_totals.h"

struct live_profile;

struct live_options {
	struct folding folding;
	bool show_idle;
};

/* The folding's patterns must outlive it. Failures are logged. */
int live_profile__new(const struct live_options *options, struct live_profile **live);
/* Accepts NULL. */
void live_profile__free(struct live_profile *live);

/* For the recorder's thread: the next file to write, which it takes, or -1 if none is due. */
int live_profile__take_file(struct live_profile *live);
/* A recorder_file_closed; any thread. */
void live_profile__file_closed(const struct profile_totals *totals, void *live);
/* From either thread. */
void live_profile__ask_to_end(struct live_profile *live);
bool live_profile__is_asked_to_end(const struct live_profile *live);
/* From the recorder's thread, once it has stopped and all files are closed. */
void live_profile__end(struct live_profile *live);

struct live_state {
	/* One for each event, in the order asked for, and last the waits. Never empty. */
	VECTOR(struct running_totals) events;
	const char *target;
	uint64_t elapsed_ns, recent_ns; /* What the totals cover in all, and as SPAN_RECENT. */
	uint64_t samples, lost_samples;
	uint64_t ticks; /* How often SPAN_RECENT has moved on. */
	bool ended;
};

static inline bool live_state__has_waits(const struct live_state *state)
{
	return vector_last(&state->events)->measure.kind == MEASURE_OFF_CPU;
}

/* The rest is for the viewing thread. The state is not the caller's, and changes only in this call.
 */
const struct live_state *live_profile__update(struct live_profile *live);

/* Told of finished files, oldest first, and whether older ones had to be dropped. */
typedef void live_saver(const int *fds, size_t count, bool is_all);

/* Finishes the present file; a later update then calls `save`. */
void live_profile__save(struct live_profile *live, live_saver *save);
