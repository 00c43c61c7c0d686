/*
 * Two profiles, or two sets of runs, side by side, by amounts rather than shares. Functions match
 * by name, less what a compiler adds to its copies (".isra.0"); unnamed code matches by address
 * only within one build, and a language's functions by their files too.
 */
#pragma once

#include "base/string_pool.h"
#include "query/call_tree.h"

enum side {
	BEFORE,
	AFTER,
	SIDE_COUNT
};

/* The measure's value for each unit of work, in a side's average run. */
struct change {
	double value[SIDE_COUNT];
	double variance; /* Of their difference, from sampling alone. */
	double spread; /* The largest difference that the runs' variation explains; 0 if unknown. */
	double squares; /* Private: the sum of the squares of the runs' values. */
};

struct compared_function {
	const char *name, *module, *short_module; /* The name is a bare one. */
	struct change self, total;		  /* Recursion counts once. */
	uint32_t label;				  /* In the calls. */
};

/* Some of one run's samples. */
struct compared_stack {
	uint32_t leaf, self; /* Nodes of the calls. */
	enum side side;
	uint32_t run; /* Among its side's. */
	struct change change;
};

struct compared_run {
	struct query *query;
	enum side side;
};

struct comparison_request {
	const struct compared_run *runs; /* With like measures, and at least one on each side. */
	size_t run_count;
	double work[SIDE_COUNT]; /* How much a run got done; 1 and 1 compares whole runs. */
	bool wants_calls;	 /* They take far more time and memory than the functions. */
};

struct comparison {
	struct measure measure;
	double work[SIDE_COUNT];
	uint64_t runs[SIDE_COUNT], samples[SIDE_COUNT];
	struct change total;
	VECTOR(struct compared_function) functions; /* The largest change of self first. */
	/* If they were wanted, both sides' calls, with the largest sum of the two first. */
	struct call_tree calls;
	VECTOR(const char *) call_names;   /* By label. */
	VECTOR(struct change) call_totals; /* By node. */
	VECTOR(struct compared_stack) stacks;
	struct string_pool names;
};

/* The result needs no query afterwards. A failure has been logged. Free it either way. */
int comparison__build(struct comparison *comparison, const struct comparison_request *request);
void comparison__free(struct comparison *comparison);

/* Whether it has runs enough to tell how much they vary. */
static inline bool comparison__has_spread(const struct comparison *comparison)
{
	return comparison->runs[BEFORE] + comparison->runs[AFTER] > SIDE_COUNT;
}

/* A spread is this times the root of the sum of the runs' squared distances from their sides'
 * means. */
double comparison__spread_factor(const struct comparison *comparison);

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
double change__sampling_noise(const struct change *change);
/* That, or the spread of the runs if it is larger. */
double change__noise(const struct change *change);
bool change__is_noise(const struct change *change);
