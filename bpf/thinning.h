/*
 * Which occurrences of an event become samples, so that none takes more than its share of a CPU.
 *
 * Occurrences go in groups. One of each group is chosen at random, and stands for them all. A
 * group's size is fixed before it begins, so every weight is unbiased however the size changes.
 */
#pragma once

#include "bpf/state.h"

#define MILLISECOND 1000000ULL

enum {
	MOST_DOUBLINGS = 24,
	/* Beyond its burst, each such stretch of debt halves an event's samples. */
	DEBT_PER_DOUBLING = 8 * MILLISECOND,
	/* No sample takes this long, but a hypervisor or the scheduler may pause one. */
	LONGEST_CHARGE = 4 * MILLISECOND,
	/* A thinned group is cut short after this many periods, so a calm finds small ones. */
	LONGEST_GROUP = 4,
};

/* An event that is faster than the rate gets this much time's worth of samples at each size. */
#define LEAD_PER_DOUBLING (8000 * MILLISECOND)

static __always_inline uint64_t doublings(uint64_t until, uint64_t now, uint64_t step)
{
	return until > now ? MIN((until - now) / step, MOST_DOUBLINGS) : 0;
}

/* How often the samples must be halved for the time that they have taken. */
static __always_inline uint64_t overspending(const struct event_pace *pace, uint64_t burst_ns,
					     uint64_t now)
{
	return doublings(pace->paid_until, now + burst_ns, DEBT_PER_DOUBLING);
}

/* For a record that was begun at `start`, and is now done. */
static __always_inline void charge(struct event_pace *pace, uint64_t start)
{
	const uint64_t cost = MIN(bpf_ktime_get_ns() - start, LONGEST_CHARGE);

	pace->paid_until = MAX(pace->paid_until, start) + cost * settings.share_divisor;
}

/* Thinning begins before a ring is half full, from where stacks would be cut. */
static __always_inline uint64_t ring_pressure(void)
{
	void *ring = own_sample_ring();
	const uint64_t size = settings.sample_ring_bytes;

	return ring ? doublings(bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA), size / 8 * 3, size / 64)
		    : 0;
}

static __always_inline void begin_group(struct event_pace *pace,
					const volatile struct event_settings *event, uint64_t now)
{
	const uint64_t asked = event->group_size;
	uint64_t forced = overspending(pace, event->burst_ns, now), size = 1;

	if (event->kind == SAMPLED_OCCURRENCES) {
		const uint64_t pressure = ring_pressure();

		forced = MAX(forced, pressure);
	}
	if (!asked) {
		const uint64_t paced = 1ULL << doublings(pace->due_at, now, LEAD_PER_DOUBLING);

		size = MIN(paced, 2ULL * pace->position);
	}
	size = MAX(size, MIN((asked ?: 1) << forced, INT32_MAX));
	pace->began_at = now;
	pace->size = size;
	pace->is_forced = forced;
	pace->chosen = size > 1 ? bpf_get_prandom_u32() % size : 0;
	pace->position = 0;
}

/* How many occurrences this one stands for; 0 to pass it over. Not static, so that the verifier
 * checks it once, alone. */
__noinline int weigh_occurrence(uint32_t index, uint64_t now)
{
	struct cpu_state *cpu = own_cpu();
	uint64_t place = index;

	barrier_var(place);
	if (!cpu || place >= MAX_SAMPLED_EVENTS)
		return 0;
	struct event_pace *pace = &cpu->paces[place];
	const volatile struct event_settings *event = &settings.events[place];
	const uint64_t period_ns = controls.period_ns;

	if (pace->position >= pace->size ||
	    (pace->size > event->group_size && now - pace->began_at > LONGEST_GROUP * period_ns))
		begin_group(pace, event, now);
	if (pace->position++ != pace->chosen) {
		pace->passed_over += pace->is_forced;
		return 0;
	}
	pace->due_at = MAX(pace->due_at, now) + period_ns;
	return pace->size;
}
