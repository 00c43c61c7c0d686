/*
 * Interning stacks as a tree. The nodes that one stack adds lie one after another, so a walk from
 * the root mostly just steps to the next node; only the places where stacks part are hashed.
 */
#pragma once

#include "base/table.h"
#include "profile/profile.h"

/* `nodes` starts with its blank entry. Both of these add the node if it is new. */
uint32_t stack_tree__root(struct profile_stacks *nodes, struct table *branches, enum stack_end end);
uint32_t stack_tree__branch(struct profile_stacks *nodes, struct table *branches, uint32_t parent,
			    uint32_t location);

static inline uint32_t stack_tree__child(struct profile_stacks *nodes, struct table *branches,
					 uint32_t parent, uint32_t location)
{
	const uint32_t next = parent + 1;

	if (next < nodes->count && nodes->items[next].parent == parent &&
	    nodes->items[next].location == location)
		return next;
	return stack_tree__branch(nodes, branches, parent, location);
}
