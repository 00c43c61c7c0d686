/*
 * Two profiles side by side, by amounts rather than shares. Functions match by name, less what a
 * compiler adds to its copies (".isra.0"); unnamed code matches by address only within one build,
 * and a language's functions by their files too.
 */
#pragma once

#include "base/string_pool.h"
#include "query/call_tree.h"

enum side {
	BEFORE,
	AFTER,
	SIDE_COUNT
};

/* The measure's value for each unit of work. */
struct change {
	double value[SIDE_COUNT];
	double variance; /* Of their difference. */
};

struct compared_function {
	const char *name, *module, *short_module; /* The name is a bare one. */
	struct change self, total;		  /* Recursion counts once. */
};

struct comparison {
	struct measure measure;
	double work[SIDE_COUNT];
	struct change total;
	VECTOR(struct compared_function) functions; /* The largest change of self first. */
	/* Both sides' calls, with the largest sum of the two first. */
	struct call_tree calls;
	VECTOR(const char *) call_names;   /* By label. */
	VECTOR(struct change) call_totals; /* By node. */
	struct string_pool names;
};

/* The queries have like measures. `work` is how much each side got done; 1 and 1 compares whole
 * runs. The result needs neither query afterwards. A failure has been logged. Free the comparison
 * either way. */
int comparison__build(struct comparison *comparison, struct query *const queries[SIDE_COUNT],
		      const double work[SIDE_COUNT]);
void comparison__free(struct comparison *comparison);

static inline double change__both_sides(const struct change *change)
{
	return change->value[BEFORE] + change->value[AFTER];
}

static inline double change__delta(const struct change *change)
{
	return change->value[AFTER] - change->value[BEFORE];
}

/* Of the value before; infinite if there was none. */
double change__percent(const struct change *change);
/* The largest difference that sampling alone explains: three standard deviations. */
double change__noise(const struct change *change);
bool change__is_noise(const struct change *change);
