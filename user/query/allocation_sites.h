/*
 * Stacks grouped by the calls that they end in. One function is too little to go by, since most
 * programs allocate through a wrapper or two, and whole stacks would split each site into many.
 */
#pragma once

#include "query/tally.h"

struct allocation_site {
	VECTOR(uint32_t) functions; /* All that its stacks have in common, innermost first. */
	struct amount amount;
	size_t number; /* In the order of their first samples. */
};

/* The largest first. Zeroed, it is empty. */
struct allocation_sites {
	struct allocation_site *items;
	size_t count, capacity;
};

void allocation_sites__find(struct allocation_sites *sites, const struct query *query,
			    const struct tally *stacks);
void allocation_sites__free(struct allocation_sites *sites);
