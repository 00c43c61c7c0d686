/* A profile as the viewer's script reads it; viewer/profile.js is the other side. */
#pragma once

#include "base/buffer.h"
#include "export/flame_tree.h"
#include "query/advice.h"
#include "query/process_tree.h"

struct html_data {
	struct flame_tree tree;
	struct process_tree processes; /* Also with the threads that were never sampled. */
	uint64_t *sample_counts; /* By event. The columns have the events in the same order. */
	/* For each context: whether the columns name it. */
	bool *sampled_contexts, *waker_contexts;
	struct buffer columns;
	struct advice advice;
};

/* Free the data after a failure too. */
int html_data__build(struct html_data *data, struct query *query);
void html_data__free(struct html_data *data);

/* Appends the JSON object of everything that is not in the columns. */
void html_data__add_tables(const struct html_data *data, const struct query *query,
			   struct buffer *out);

/* Microseconds from the start of the profile; negative before it. */
static inline int64_t html_moment(const struct profile *profile, uint64_t time)
{
	return (int64_t)(time - profile->start) / 1000;
}
