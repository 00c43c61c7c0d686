/* Who is in a query's samples, and how well their stacks were walked and named. */
#pragma once

#include "profile/writer.h"
#include "query/tally.h"

struct sample_stats {
	/* The frames are those of samples, unless the measure has only waits. Machinery that is
	 * folded away is not among the `unnamed_frames`, for its names would not be seen. */
	struct profile_totals totals;
	uint64_t activity_ns[ACTIVITY_COUNT];
	size_t processes, threads, containers;
	/* Of each kind, the one with the most frames that have no name; NULL if none. */
	const char *least_named_modules[MODULE_KIND_COUNT];
};

/* The tallies are of the same samples, by those keys at least; one with both may be both. */
struct sample_stats sample_stats__take(const struct query *query, const struct tally *stacks,
				       const struct tally *contexts);

/* The same, in a pass of its own over the samples. A failure to read them is logged. */
int sample_stats__of_query(struct query *query, struct sample_stats *stats);

/* Of the stacks that have a user part. */
uint64_t user_stack_count(const uint64_t by_end[STACK_END_COUNT]);
