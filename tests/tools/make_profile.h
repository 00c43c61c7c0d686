/* Writing a profile from a JSON description; tests/support/synthetic.py lists its keys. */
#pragma once

#include <jansson.h>

#include "base/string_pool.h"
#include "profile/writer.h"

struct maker {
	struct profile_writer *writer;
	struct string_pool strings;
	struct profile_event events[MAX_EVENTS];
	uint64_t start, period_ns;
	uint64_t time; /* Of the next sample that gives none. */
	uint64_t samples;
};

/* A member of `object`, or the fallback. U+F780 to U+F7FF in a text stand for bytes from 0x80. */
int64_t number_in(const json_t *object, const char *key, int64_t fallback);
const char *text_in(struct maker *maker, const json_t *object, const char *key,
		    const char *fallback);
const char *text_of(struct maker *maker, const json_t *string);

static inline bool maker__is_time(const struct maker *maker, const struct profile_sample *sample)
{
	return sample->off_cpu || maker->events[sample->event].unit == UNIT_NANOSECONDS;
}

/* Adds it, and moves the time on. */
void maker__add_sample(struct maker *maker, const struct profile_sample *sample);
void write_listed(struct maker *maker, const json_t *description);
void write_random(struct maker *maker, const json_t *description);
