#include "profile/stack_tree.h"

static uint32_t add_node(struct profile_stacks *nodes, struct profile_stack node)
{
	vector_push(nodes, node);
	return nodes->count - 1;
}

uint32_t stack_tree__root(struct profile_stacks *nodes, struct table *branches, enum stack_end end)
{
	uint64_t *id = table__slot(branches, 0, end);

	if (!*id)
		*id = add_node(nodes, (struct profile_stack){ .end = end });
	return *id;
}

uint32_t stack_tree__branch(struct profile_stacks *nodes, struct table *branches, uint32_t parent,
			    uint32_t location)
{
	const struct profile_stack node = { parent, location, nodes->items[parent].end };

	if (parent + 1 == nodes->count)
		return add_node(nodes, node);
	uint64_t *id = table__slot(branches, parent, location);

	if (!*id)
		*id = add_node(nodes, node);
	return *id;
}
