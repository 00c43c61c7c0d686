/* Samples summed by who, where and what: the input of every view that needs no times. */
#pragma once

#include "base/table.h"
#include "query/query.h"

struct tally_cell {
	uint32_t context, stack; /* 0 for one that is not a key. */
	uint32_t event;
	unsigned activity;
	struct amount amount;
};

/* Which of a cell's frames has it as its own, or self: the leaf or, since all waits end in the
 * scheduler, a wait's innermost user function. */
size_t tally_cell__self_frame(const struct tally_cell *cell, const struct functions *functions,
			      const struct frame_list *frames);

enum tally_keys {
	TALLY_CONTEXT = 1,
	TALLY_STACK = 2,
	TALLY_BOTH = TALLY_CONTEXT | TALLY_STACK,
};

/* Set `keys` in a zeroed tally to begin. */
struct tally {
	enum tally_keys keys;
	VECTOR(struct tally_cell) cells; /* In the order of their first samples. */
	struct amount total;		 /* Its value means nothing under MEASURE_EVERY. */

	/* Private: cells' numbers. The first event by one key, the common case, needs no hashing.
	 */
	VECTOR(uint32_t) by_id;
	struct table index;
};

void tally__add_cell(struct tally *tally, struct tally_cell more);
void tally__add(struct tally *tally, const struct profile_sample *sample);
/* The same as a profile_visitor. */
int tally__visit(const struct profile_sample *sample, void *tally);
/* Adds all of a query's samples. A failure to read them has been logged. */
int tally__add_query(struct tally *tally, struct query *query);
/* The same for those that `admits`, which sees every one, says yes to. */
typedef bool tally_gate(const struct profile_sample *sample, void *closure);
int tally__add_query_if(struct tally *tally, struct query *query, tally_gate *admits,
			void *closure);
/* Leaves it empty and usable. */
void tally__free(struct tally *tally);
