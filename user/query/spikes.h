/*
 * When each function was busy, callees included, and the stretches in which one was far busier
 * than usual. That finds a stall even where the total CPU use stays flat.
 */
#pragma once

#include "query/breakdown.h"
#include "query/time_slots.h"

enum {
	MOST_SPIKES = 5
};

struct spike {
	uint32_t lane;
	uint64_t start, end;
	uint64_t value;		 /* The function's, in it. */
	uint32_t context, stack; /* The commonest. */
};

struct spikes {
	struct breakdown functions; /* By total; the first rows are the timeline's lanes. */
	struct time_slots timeline;
	struct spike items[MOST_SPIKES]; /* The largest first; none overlaps another. */
	size_t count;
};

/* `tally` is the query's, by stack at least. A failure is logged. Free the result either way. */
int spikes__find(struct spikes *spikes, struct query *query, const struct tally *tally,
		 uint64_t slot_ns);
void spikes__free(struct spikes *spikes);
