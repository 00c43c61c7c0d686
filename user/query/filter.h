/* Which samples a reader is asked about. A zeroed filter takes them all. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vector.h"

typedef VECTOR(int32_t) filter_ids;
typedef VECTOR(const char *) filter_patterns;

/* A sample must pass every field that is set, and a list by any one of its items. */
struct filter {
	filter_ids pids, tids;
	filter_patterns comms;	    /* Whole names, or shell patterns. */
	filter_patterns exes;	    /* The same, of the path or its last part. */
	filter_patterns containers; /* The same, of the name or pod; or a prefix of the id. */
	filter_patterns modules;    /* As for filter_takes_path(), of the code that is its self. */
	/* Names or extended regular expressions: some function of the stack matches, and none does.
	 */
	filter_patterns focus, ignore;
	uint64_t from, to; /* Since the profile's start. `to` is not included; 0 is the end. */
};

/* The strings are not the filter's. */
void filter__free(struct filter *filter);
/* Sets `from` and `to` from "6.3s..6.5s", "2s.." or "..500ms". Logs a failure. */
int filter__parse_time(struct filter *filter, const char *text);
bool filter__is_empty(const struct filter *filter);

/* Whether one of them is the whole name, or a shell pattern that fits it. */
bool filter_takes_name(const filter_patterns *patterns, const char *name);
/* The same, of a path or any of its ends: "libc.so.6", "shop/models.py". */
bool filter_takes_path(const filter_patterns *patterns, const char *path);
