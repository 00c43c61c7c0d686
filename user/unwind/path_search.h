/* Follows every branch, depth first, and passes an address once for each depth of stack. */
#pragma once

#include "base/table.h"
#include "base/vector.h"
#include "unwind/code.h"
#include "unwind/path.h"

/* Set `code` and zero the rest. */
struct path_search {
	struct code *code;
	unsigned steps; /* Limited, over all restarts. */
	struct table visited;
	VECTOR(struct path) pending;
	struct path path;
	bool is_under_way; /* Whether `path` goes on. */
	enum flow flow;	   /* Of the instruction that it ran last. */
};

void path_search__free(struct path_search *search);
void path_search__restart(struct path_search *search, const struct path *path);
/* Moves search->path to the next place that some path gets to; false when there is none. */
bool path_search__advance(struct path_search *search);
