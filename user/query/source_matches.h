/*
 * Which language functions of several runs are the same one. A name is not enough, since many files
 * have a main, and nor is a path, since each run may be of a checkout in another folder. So
 * functions of one name are paired by how much of the ends of their paths agrees, the most first.
 */
#pragma once

#include "base/string_pool.h"
#include "query/functions.h"

struct known_source {
	const char *name, *path;
	bool library;
};

/* Zeroed, it has seen no run. */
struct source_matches {
	VECTOR(struct known_source) known;
	struct string_pool texts;
	VECTOR(uint32_t) numbers; /* By the latest run's ids. */
};

void source_matches__free(struct source_matches *matches);
void source_matches__add_run(struct source_matches *matches, const struct profile *profile,
			     struct functions *functions);

/* For a function of the latest run, a number that it shares with its matches; 0 unless it is a
 * language's, and has a name. */
static inline uint32_t source_matches__number(const struct source_matches *matches, uint32_t id)
{
	return id < matches->numbers.count ? matches->numbers.items[id] : 0;
}
