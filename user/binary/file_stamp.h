/* What a file's times can tell of when it changed. */
#pragma once

#include <stdbool.h>

#include "base/clock.h"

/*
 * Files are stamped by the coarse clock. That is up to two ticks behind, and five more while a
 * hypervisor holds back the CPU that keeps time, until another CPU steps in. Ten leave a margin.
 */
static inline uint64_t file_stamp_lag(void)
{
	struct timespec tick = { 0 };

	clock_getres(CLOCK_REALTIME_COARSE, &tick);
	return 10 * timespec_ns(tick);
}

/* Whether the change may have come after `time`. A stamp from the future, as a file server's may
 * be, tells nothing, nor does a time of 0. */
static inline bool file_stamp_is_since(struct timespec stamp, uint64_t time, uint64_t lag)
{
	return time && timespec_ns(stamp) + lag > time + clock_unix_offset() &&
	       timespec_ns(stamp) <= clock_read(CLOCK_REALTIME);
}

/* Whether another change could still get the same stamp. */
static inline bool file_stamp_is_fresh(struct timespec stamp)
{
	return file_stamp_is_since(stamp, clock_now(), file_stamp_lag());
}
