/* Times and durations are nanoseconds; an unqualified time is CLOCK_MONOTONIC. */
#pragma once

#include <stdint.h>
#include <time.h>

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)
#define END_OF_TIME UINT64_MAX

static inline uint64_t timespec_ns(struct timespec time)
{
	return time.tv_sec * SECOND + time.tv_nsec;
}

static inline struct timespec timespec_of(uint64_t ns)
{
	return (struct timespec){ .tv_sec = (time_t)(ns / SECOND), .tv_nsec = (long)(ns % SECOND) };
}

static inline uint64_t clock_read(clockid_t clock)
{
	struct timespec time = { 0 };

	clock_gettime(clock, &time);
	return timespec_ns(time);
}

static inline uint64_t clock_now(void)
{
	return clock_read(CLOCK_MONOTONIC);
}

/* What to add to a time to get the wall clock's. It changes when the clock is set, and in sleep. */
static inline int64_t clock_unix_offset(void)
{
	uint64_t best_gap = END_OF_TIME, offset = 0;

	/* The tightest of a few readings, since one may be preempted. */
	for (int i = 0; i < 3; i++) {
		const uint64_t before = clock_now();
		const uint64_t wall = clock_read(CLOCK_REALTIME);
		const uint64_t gap = clock_now() - before;

		if (gap < best_gap) {
			best_gap = gap;
			offset = wall - before - gap / 2;
		}
	}
	return (int64_t)offset;
}
