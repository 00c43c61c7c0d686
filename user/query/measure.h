/* What a query adds up, in which unit, and how that is put into words. */
#pragma once

#include "base/buffer.h"
#include "base/units.h"
#include "profile/profile.h"

enum measure_kind {
	MEASURE_EVENT, /* One that is not the waits. */
	MEASURE_OFF_CPU,
	MEASURE_WALL, /* CPU time and waits: the only two events that are ever added together. */
	/* For a reader that keeps events apart. The rest of the measure describes the first. */
	MEASURE_EVERY,
};

/* Its strings live as long as the profile, and may be untrusted. */
struct measure {
	enum measure_kind kind;
	uint32_t event; /* For MEASURE_WALL, that of CPU time. */
	enum unit unit;
	bool is_cpu;	  /* It is CPU time alone. */
	const char *name; /* Of the event. */
};

/* With no `event`, it is the first that was asked for, or for MEASURE_WALL that of CPU time. */
struct measure measure_of(const struct profile *profile, enum measure_kind kind, uint32_t event);
/* Of that event alone, which may be the waits. */
struct measure measure_of_event(const struct profile *profile, uint32_t event);
/* The first that measures CPU time, or 0. */
uint32_t cpu_event_of(const struct profile *profile);

/* Whether the profile was to have the event. That is in doubt only for the waits. */
static inline bool is_recorded(const struct profile *profile, uint32_t event)
{
	return event != WAITS_EVENT || profile->recording.off_cpu || profile->wait_count;
}

static inline bool measure__takes(const struct measure *measure, uint32_t event)
{
	return event == measure->event || measure->kind == MEASURE_EVERY ||
	       (measure->kind == MEASURE_WALL && event == WAITS_EVENT);
}

static inline bool measure__has_waits(const struct measure *measure)
{
	return measure->kind != MEASURE_EVENT;
}

/* "cpu", "off_cpu", "wall", or the event's name. With the unit, it tells like from unlike. */
const char *measure__key(const struct measure *measure);
/* "CPU time", "waiting time", "wall time", or the event's name. */
const char *measure__title(const struct measure *measure);
/* Over a column of unit_cell(): "CPU ms", "wait ms", "wall ms", "count", "bytes". */
const char *measure__column_title(const struct measure *measure);
/* "3.20 s of CPU time", "12,345 page-faults". The caller frees the result. */
char *measure__describe(const struct measure *measure, uint64_t value);

/* Appends the names of the profile's events, with commas between them. */
void events_add_names(const struct profile *profile, struct buffer *out);
/* A sentence that names the events that a measure leaves out, if any but the waits are; else NULL.
 * The caller frees it. */
char *measure__mention_others(const struct measure *measure, const struct profile *profile);

/* "nanoseconds", "count", "bytes", "unknown". */
const char *unit_key(enum unit unit);
/* A JSON key that says its unit: "total_ns", "total_count", "total_bytes". */
struct short_text unit_suffixed(enum unit unit, const char *key);
/* "3.20 s", "12,345", "1.5 MiB". */
struct short_text unit_text(enum unit unit, uint64_t value);
/* The same for a column, in which times are all milliseconds. */
struct short_text unit_cell(enum unit unit, uint64_t value);
/* How fast a value grew in `ns`: "0.85 cores", "12,345/s", "1.5 MiB/s". */
struct short_text unit_rate(enum unit unit, uint64_t value, uint64_t ns);
