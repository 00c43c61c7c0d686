/*
 * What `top` has seen so far of one event, by name rather than by any one profile's ids. It
 * outlasts the files that it was read from, and has a bounded number of rows, so memory stays flat.
 */
#pragma once

#include "query/tally.h"
#include "query/wait_sites.h"

enum board {
	BOARD_FUNCTIONS,
	BOARD_THREADS,
	BOARD_PROCESSES,
	BOARD_CONTAINERS,
	BOARD_CALLERS,
	BOARD_COUNT,
};

enum span {
	SPAN_CLOSED, /* Files that are finished. */
	SPAN_OPEN,   /* Files whose names may still change. */
	SPAN_RECENT, /* The last second or so, which the other two include. */
	SPAN_COUNT,
};

struct board_row {
	enum board board;
	uint64_t key;
	uint64_t callee; /* For BOARD_CALLERS, the key of the function that it calls. */
	char *name, *detail;
	int32_t id; /* The pid or tid. */
	enum {
		LIFE_NONE,
		LIFE_ALIVE,
		LIFE_EXITED
	} life;
	uint64_t self[SPAN_COUNT], total[SPAN_COUNT]; /* They differ only for functions. */
	uint64_t counted_in; /* Private: the last stack added to its total. */
};

/* With only its measure, it is empty. */
struct running_totals {
	struct measure measure; /* Its name belongs to whoever set it. */
	struct table rows;	/* Of struct board_row, in no order. */
	uint64_t whole[SPAN_COUNT];
	uint64_t idle[SPAN_COUNT]; /* These waits are in no row, and not in the whole. */
	uint64_t stacks_added;
};

/* Freed memory is added as a negative amount, so a sum may have wrapped around. */
static inline uint64_t unless_negative(uint64_t sum)
{
	return sum > INT64_MAX ? 0 : sum;
}

static inline uint64_t so_far(const uint64_t values[SPAN_COUNT])
{
	return unless_negative(values[SPAN_CLOSED] + values[SPAN_OPEN]);
}

static inline uint64_t lately(const uint64_t values[SPAN_COUNT])
{
	return unless_negative(values[SPAN_RECENT]);
}

/* Takes its own event's cells of a tally with both keys. SPAN_RECENT is added to SPAN_OPEN too. */
void running_totals__add(struct running_totals *totals, const struct query *query,
			 const struct tally *tally, const struct wait_sites *waits, enum span span);
/* Gives every thread and process a row, sampled or not, and notes those that have exited. */
void running_totals__call_roll(struct running_totals *totals, const struct query *query);
void running_totals__clear(struct running_totals *totals, enum span span);
/* Drops rows with nothing to show. Past a limit, a board's smallest are merged into one. */
void running_totals__prune(struct running_totals *totals);
struct running_totals running_totals__copy(const struct running_totals *totals);
void running_totals__free(struct running_totals *totals);
