/* All that is needed to gather waits by site, for a reader that cannot visit the samples again. */
#pragma once

#include "base/table.h"
#include "profile/profile.h"

/* Waits that differ only in their times. */
struct wait_sum {
	uint32_t context, stack;
	struct profile_wait wait; /* With the length of the longest. */
	uint64_t ns, first_start, last_end;
	double count; /* With the short waits that those kept stand in for. */
};

struct wait_sum wait_sum_of(const struct profile_sample *wait);

/* While a thread lives, the profile does not have its CPU time, or the wait that it is in. */
struct thread_so_far {
	uint64_t cpu_ns, known_until;
};

/* Set `profile`, which must outlive it and may grow, in a zeroed one to begin. */
struct wait_log {
	const struct profile *profile;
	VECTOR(struct wait_sum) sums;
	VECTOR(struct thread_so_far) threads;
	struct table numbers; /* Private. */
};

/* Takes a sample of any event. */
void wait_log__add(struct wait_log *log, const struct profile_sample *sample);
void wait_log__free(struct wait_log *log);
