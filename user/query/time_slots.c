#include "query/time_slots.h"

#include "base/clock.h"

enum {
	LEAST_PERIODS_IN_SLOT = 4
};

uint64_t slot_length_for(const struct query *query, size_t most_slots)
{
	static const unsigned steps[] = { 10, 15, 20, 25, 30, 40, 50, 60, 80 };
	/* Memory is not sampled by the clock. */
	const uint64_t period_ns =
		query->measure.unit == UNIT_BYTES ? MILLISECOND : query__period_ns(query);
	const uint64_t least = MAX((query->end - query->start) / most_slots + 1,
				   LEAST_PERIODS_IN_SLOT * period_ns);

	for (uint64_t scale = 10 * MICROSECOND; scale < UINT64_MAX / 1000; scale *= 10)
		for (size_t i = 0; i < ARRAY_SIZE(steps); i++)
			if (steps[i] * scale >= least)
				return steps[i] * scale;
	return least;
}

struct time_slots time_slots__over(const struct query *query, uint64_t slot_ns, size_t lane_count)
{
	const uint64_t length = query->end - query->start;
	const size_t slot_count = length ? (length - 1) / slot_ns + 1 : 1;

	return (struct time_slots){
		.start = query->start,
		.slot_ns = slot_ns,
		.slot_count = slot_count,
		.lane_count = lane_count,
		.values = memory_new(slot_count * MAX(lane_count, 1), sizeof(uint64_t)),
	};
}

void time_slots__free(struct time_slots *slots)
{
	free(TAKE(slots->values));
}

void time_slots__add(struct time_slots *slots, const struct profile_sample *sample,
		     const uint32_t *lanes, size_t count)
{
	const uint64_t offset = sample->time > slots->start ? sample->time - slots->start : 0;
	size_t slot = MIN(offset / slots->slot_ns, slots->slot_count - 1);
	uint64_t room = slots->slot_ns - offset % slots->slot_ns;
	uint64_t length = sample->off_cpu ? sample->wait.ns : 0;

	for (uint64_t weight = sample->value; weight; slot++, room = slots->slot_ns) {
		const bool is_last = length <= room || slot + 1 == slots->slot_count;
		const uint64_t part = is_last ? weight : (unsigned __int128)weight * room / length;

		for (size_t i = 0; i < count; i++)
			slots->values[slot * slots->lane_count + lanes[i]] += part;
		weight -= part;
		length -= MIN(room, length);
	}
}
