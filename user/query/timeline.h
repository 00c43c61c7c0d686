/* Time spent, in equal slots, in each of several lanes. */
#pragma once

#include "query/query.h"

struct timeline {
	uint64_t start, slot_ns;
	size_t slot_count, lane_count;
	uint64_t *ns; /* Slot by slot. */
};

/* The shortest round slot that covers the query in `most_slots` and is not finer than its rate. */
uint64_t timeline_slot_for(const struct query *query, size_t most_slots);
/* The time between samples, as asked for. */
uint64_t sampling_period_ns(const struct profile *profile);

struct timeline timeline__over(const struct query *query, uint64_t slot_ns, size_t lane_count);
void timeline__free(struct timeline *timeline);

/* Adds a sample to each of `lanes`. A wait is spread over the slots that it spans. */
void timeline__add(struct timeline *timeline, const struct profile_sample *sample,
		   const uint32_t *lanes, size_t count);

static inline uint64_t timeline__get(const struct timeline *timeline, size_t slot, size_t lane)
{
	return timeline->ns[slot * timeline->lane_count + lane];
}
