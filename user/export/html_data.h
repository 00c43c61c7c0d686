/* The steps that write a recording into a page, in their order. Private to the html files. */
#pragma once

#include "export/html_page.h"
#include "export/html_sources.h"

/* What the page's samples name. All of one's samples have the same frames, site and idleness. */
struct html_stack {
	const char *title; /* What it lies under in a graph. */
	uint32_t stack;	   /* The profile's. */
	unsigned activity;
	bool lacks_frames; /* It is a waker's, which was not taken or is not to be shown. */
};

struct html_data {
	struct query *query;
	struct html_page page;
	VECTOR(struct html_stack) stacks; /* Entry 0 is blank. */
	uint64_t *samples_by_event, *samples_by_context;
	bool *is_waker; /* By context. */
};

/* Fills in the rest of the data, which the later steps read. A failure has been logged. */
int html_data__add_samples(struct html_data *data);
/* The stacks' frames and lines. `sources`, unless it is NULL, is told of the lines. */
void html_data__add_frames(struct html_data *data, struct html_sources *sources);
/* The heading, events, processes and threads. A failure has been logged. */
int html_data__add_tables(struct html_data *data);

/* Microseconds from the start of the profile; negative before it. */
static inline int64_t html_moment(const struct profile *profile, uint64_t time)
{
	return (int64_t)(time - profile->start) / 1000;
}

/* A profile without samples may name no event but the waits, and the page needs one. */
static inline uint32_t html_event_count(const struct profile *profile)
{
	return MAX(profile->events.count, FIRST_EVENT + 1);
}
