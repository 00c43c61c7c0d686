/* The few lines that `record` ends with. */
#pragma once

#include "profile/writer.h"

#define DEFAULT_PROFILE "bpfthr.data"

struct summary {
	const struct profile_totals *totals;
	const struct profile_counters *counters;
	const struct profile_recording *recording;
	uint64_t duration_ns;
	const char *path;
};

/* On stderr. */
void summary__print(const struct summary *summary);
