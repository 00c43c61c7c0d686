#include "capture/kernel/buffer_sizes.h"

#include "base/macros.h"

/* A smaller ring could not hold a few of the deepest stacks, so CPUs share one instead. */
#define ROOMY_RING (4 * MIB)
#define LARGEST_DEFAULT (256 * MIB)
#define SMALLEST_BUFFER (64 * KIB) /* The largest page. */

enum {
	BUDGET_PER_TASK = 2 * KIB,
	USUAL_NEW_TASKS = 1 << 14,
	MOST_NEW_TASKS = 1 << 22, /* No kernel has more ids. */
};

static size_t power_of_two_within(uint64_t size, size_t least, size_t most)
{
	return (size_t)1 << (63 - __builtin_clzll(MIN(MAX(size, least), most)));
}

/* An event that no interrupt paces comes in bursts, and is thinned once they crowd the ring.
 * Whoever asks for every occurrence, or nearly, gets the most room. */
static uint64_t room_for_bursts(const struct recorder_options *options)
{
	if (options->memory == MEMORY_ALL)
		return LARGEST_DEFAULT / 4;
	vector_for_each(event, &options->events)
		if (!event__interrupts(event))
			return MAX(options->count ? LARGEST_DEFAULT / 2 / options->count : 0,
				   MIN(options->rate_hz * 18 * KIB, 4 * ROOMY_RING));
	return 0;
}

/* About a second of ordinary stacks. On a small host the recorder must often wait for a CPU, which
 * rustc's stacks of 400 KiB would not allow for, so that gets as much as a larger one. */
static uint64_t default_budget(const struct recorder_options *options, uint32_t cpu_count)
{
	const uint64_t records = (uint64_t)options->rate_hz * (options->off_cpu ? 2 : 1);
	const uint64_t per_cpu = MAX(MIN(records * 4400, 4 * ROOMY_RING), room_for_bursts(options));
	const uint64_t least = MIN(MAX(4 * per_cpu, ROOMY_RING), 4 * ROOMY_RING);

	return MIN(MAX(per_cpu * cpu_count, least), LARGEST_DEFAULT);
}

struct buffer_sizes buffer_sizes__choose(const struct recorder_options *options, uint32_t cpu_count)
{
	const uint64_t budget = options->ring_bytes ?: default_budget(options, cpu_count);
	const uint32_t count = MAX(MIN(budget / ROOMY_RING, cpu_count), 1);
	/* Forks come no slower for a low sampling rate. */
	const uint64_t least_for_events = options->ring_bytes ? 0 : MIN(cpu_count, 32) * 512 * KIB;

	return (struct buffer_sizes){
		.sample_ring_count = count,
		.sample_ring = power_of_two_within(budget / count, SMALLEST_BUFFER, GIB),
		.event_ring = power_of_two_within(MAX(budget / 8, least_for_events),
						  SMALLEST_BUFFER, GIB),
		.side_band = power_of_two_within(
			options->ring_bytes ? budget / 16 / MAX(cpu_count, 1) : 512 * KIB,
			SMALLEST_BUFFER, 64 * MIB),
		.new_tasks = MIN(
			MAX(budget / BUDGET_PER_TASK, options->ring_bytes ? 1 : USUAL_NEW_TASKS),
			MOST_NEW_TASKS),
	};
}
