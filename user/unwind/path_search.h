/* Follows every branch, depth first, and passes an address once for each depth of stack. */
#pragma once

#include "base/table.h"
#include "base/vector.h"
#include "unwind/code.h"
#include "unwind/path.h"

/* Set the first two fields and zero the rest. */
struct path_search {
	struct code *code;
	unsigned call_depth; /* How far to look into callees, to see whether they return. */
	unsigned steps;	     /* Limited, over all restarts. */
	bool is_in_callee;
	struct table visited;
	VECTOR(struct path) pending;
	struct path path;
	bool is_under_way; /* Whether `path` goes on. */
	enum flow flow;	   /* Of the instruction that it ran last, and so are these: */
	uint64_t address;
	bool is_tail_call;
};

void path_search__free(struct path_search *search);
void path_search__restart(struct path_search *search, const struct path *path);
/* Whether the function at `target` is seen to return; `kept` gets the registers that it left. */
bool path_search__sees_return(struct path_search *search, uint64_t target, uint64_t *kept);
/* Moves search->path to the next place that some path gets to; false when there is none. */
bool path_search__advance(struct path_search *search);
