#include "query/timeline.h"

#include "base/clock.h"

enum {
	LEAST_PERIODS_IN_SLOT = 4
};

uint64_t sampling_period_ns(const struct profile *profile)
{
	return MAX(SECOND / MAX(profile->recording.rate_hz, 1), 1);
}

uint64_t timeline_slot_for(const struct query *query, size_t most_slots)
{
	static const unsigned steps[] = { 10, 15, 20, 25, 30, 40, 50, 60, 80 };
	const uint64_t least = MAX((query->end - query->start) / most_slots + 1,
				   LEAST_PERIODS_IN_SLOT * sampling_period_ns(query->profile));

	for (uint64_t scale = 10 * MICROSECOND; scale < UINT64_MAX / 1000; scale *= 10)
		for (size_t i = 0; i < ARRAY_SIZE(steps); i++)
			if (steps[i] * scale >= least)
				return steps[i] * scale;
	return least;
}

struct timeline timeline__over(const struct query *query, uint64_t slot_ns, size_t lane_count)
{
	const uint64_t length = query->end - query->start;
	const size_t slot_count = length ? (length - 1) / slot_ns + 1 : 1;

	return (struct timeline){
		.start = query->start,
		.slot_ns = slot_ns,
		.slot_count = slot_count,
		.lane_count = lane_count,
		.ns = memory_new(slot_count * MAX(lane_count, 1), sizeof(uint64_t)),
	};
}

void timeline__free(struct timeline *timeline)
{
	free(TAKE(timeline->ns));
}

void timeline__add(struct timeline *timeline, const struct profile_sample *sample,
		   const uint32_t *lanes, size_t count)
{
	const uint64_t offset = sample->time > timeline->start ? sample->time - timeline->start : 0;
	size_t slot = MIN(offset / timeline->slot_ns, timeline->slot_count - 1);
	uint64_t room = timeline->slot_ns - offset % timeline->slot_ns;
	uint64_t length = sample->off_cpu ? sample->wait.ns : 0;

	for (uint64_t weight = sample->weight_ns; weight; slot++, room = timeline->slot_ns) {
		const bool is_last = length <= room || slot + 1 == timeline->slot_count;
		const uint64_t part = is_last ? weight : (unsigned __int128)weight * room / length;

		for (size_t i = 0; i < count; i++)
			timeline->ns[slot * timeline->lane_count + lanes[i]] += part;
		weight -= part;
		length -= MIN(room, length);
	}
}
