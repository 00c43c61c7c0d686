/* Periods by the wall clock, as people write them. */
#pragma once

#include "profile/profile.h"

/*
 * Each side is NULL or "" to leave it open, or one of: "10m" or "10m ago"; "now"; "03:12" or
 * "03:12:30", the last such time (for `until`, the first after `since`), perhaps after "today" or
 * "yesterday"; "2025-06-01", perhaps with a time, and then "Z", "+02:00" or a local zone's name;
 * "@" and Unix seconds. Times without a zone are local, and fail if a change of the clocks skipped
 * or repeated them. Logs a failure.
 */
int period_parse(const char *since, const char *until, uint64_t now_unix_ns,
		 struct profile_period *period);
/* Both sides as one text: "03:00..03:10". */
int period_parse_range(const char *range, uint64_t now_unix_ns, struct profile_period *period);
