/* Waiting for descriptors. */
#pragma once

#include <errno.h>
#include <poll.h>
#include <stdbool.h>

#include "base/clock.h"
#include "base/macros.h"

/* Whether any is ready by `deadline`, a time of clock_now's. No signal cuts the wait short. */
static inline bool poll_until(struct pollfd *fds, size_t count, uint64_t deadline)
{
	int ready;

	do {
		const uint64_t now = clock_now();
		const struct timespec left = timespec_of(deadline - MIN(now, deadline));

		ready = ppoll(fds, count, &left, NULL);
	} while (ready < 0 && errno == EINTR);
	return ready > 0;
}
