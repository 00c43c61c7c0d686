/* Values summed in equal slots of time, in each of several lanes. */
#pragma once

#include "query/query.h"

struct time_slots {
	uint64_t start, slot_ns;
	size_t slot_count, lane_count;
	uint64_t *values; /* Slot by slot. */
};

/* The shortest round slot that covers the query in `most_slots` and is not finer than its rate. */
uint64_t slot_length_for(const struct query *query, size_t most_slots);

struct time_slots time_slots__over(const struct query *query, uint64_t slot_ns, size_t lane_count);
void time_slots__free(struct time_slots *slots);

/* Adds a sample to each of `lanes`. A wait is spread over the slots that it spans. */
void time_slots__add(struct time_slots *slots, const struct profile_sample *sample,
		     const uint32_t *lanes, size_t count);

static inline uint64_t time_slots__get(const struct time_slots *slots, size_t slot, size_t lane)
{
	return slots->values[slot * slots->lane_count + lane];
}
