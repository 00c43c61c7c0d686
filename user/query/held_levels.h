/* How much memory was held as time went by. */
#pragma once

#include "query/time_slots.h"

struct held_levels {
	struct time_slots slots; /* One lane, with the most that was held in each slot. */
	uint64_t peak;
	uint64_t
		peak_ns; /* Whole milliseconds from the profile's start, by which it was reached. */
};

/* Of all that passes the query's filter, whenever it was allocated. A program's memory is gone once
 * it has ended. Free the result after a failure too, which has been logged. */
int held_levels__take(struct held_levels *levels, struct query *query, uint64_t slot_ns);
void held_levels__free(struct held_levels *levels);
