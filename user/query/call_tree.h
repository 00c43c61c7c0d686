/* Stacks merged by function, as a flame graph draws them. */
#pragma once

#include "query/tally.h"

/* Node 0 is the root, with label 0; as a link, 0 is none. Parents come before children. */
struct call_node {
	uint32_t label; /* A function, or whatever else the tree's maker tells calls apart by. */
	uint32_t parent, first_child, next_sibling;
	uint32_t depth; /* The root's is 0. Trees are too deep to recurse over. */
	struct amount self, total;
};

struct call_tree {
	VECTOR(struct call_node) nodes;
	struct table children; /* Private: by parent and label. */
};

/* To make one by hand: add its nodes, give them their `self`, and finish it. */
void call_tree__init(struct call_tree *tree);
/* Adds it if it is new. */
uint32_t call_tree__child(struct call_tree *tree, uint32_t parent, uint32_t label);
/* Negative if the node `left` comes before its sibling `right`. The totals are known by then. */
typedef int sibling_order(const struct call_tree *tree, uint32_t left, uint32_t right,
			  const void *closure);
/* Sums the totals and links the siblings. */
void call_tree__finish(struct call_tree *tree, sibling_order *order, const void *closure);

/* By function, from the outermost frames inwards, with the largest siblings first. A wait's stack
 * ends in a marker of its kind. */
void call_tree__build(struct call_tree *tree, const struct query *query, const struct tally *tally);

/* The same, but a call may be left out if it has under one part in `parts` of the largest root's
 * total. Its amount is then in its caller's total. Varied stacks make this tree far smaller. */
void call_tree__build_trunk(struct call_tree *tree, const struct query *query,
			    const struct tally *tally, uint64_t parts);

enum call_direction {
	TOWARDS_CALLERS,
	TOWARDS_CALLEES,
};

/*
 * From the functions called `name`, of which the root's children are the first. A stack counts
 * once: from its innermost call towards the callers, from its outermost towards the callees.
 * NULL stands for any name.
 */
void call_tree__build_around(struct call_tree *tree, const struct query *query,
			     const struct tally *tally, const char *name,
			     enum call_direction direction);
void call_tree__free(struct call_tree *tree);

/* The node after `node` in a depth-first walk that begins at the root; 0 at the end. Without
 * `descend`, the node's children are passed over. */
uint32_t call_tree__next(const struct call_tree *tree, uint32_t node, bool descend);
