/* Stacks merged by function, as a flame graph draws them. */
#pragma once

#include "query/tally.h"

/* Node 0 is the root, which has no function; as a link, 0 is none. Parents come before children,
 * and siblings go from the largest total to the smallest. */
struct call_node {
	uint32_t function;
	uint32_t parent, first_child, next_sibling;
	uint32_t depth; /* The root's is 0. Trees are too deep to recurse over. */
	struct amount self, total;
};

struct call_tree {
	VECTOR(struct call_node) nodes;
};

/* From the outermost frames inwards. A wait's stack ends in a marker of its kind. */
void call_tree__build(struct call_tree *tree, const struct query *query, const struct tally *tally);

enum call_direction {
	TOWARDS_CALLERS,
	TOWARDS_CALLEES,
};

/*
 * From the functions called `name`, of which the root's children are the first. A stack counts
 * once: from its innermost call towards the callers, from its outermost towards the callees.
 */
void call_tree__build_around(struct call_tree *tree, const struct query *query,
			     const struct tally *tally, const char *name,
			     enum call_direction direction);
void call_tree__free(struct call_tree *tree);

/* The node after `node` in a depth-first walk that begins at the root; 0 at the end. Without
 * `descend`, the node's children are passed over. */
uint32_t call_tree__next(const struct call_tree *tree, uint32_t node, bool descend);
