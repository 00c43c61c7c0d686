#include "query/call_tree.h"

void call_tree__init(struct call_tree *tree)
{
	*tree = (struct call_tree){ 0 };
	vector_resize(&tree->nodes, 1);
}

void call_tree__free(struct call_tree *tree)
{
	vector_free(&tree->nodes);
	table__free(&tree->children);
}

uint32_t call_tree__child(struct call_tree *tree, uint32_t parent, uint32_t label)
{
	uint64_t *child = table__slot(&tree->children, parent, label);

	if (!*child) {
		*child = tree->nodes.count;
		vector_push(&tree->nodes,
			    (struct call_node){ .label = label,
						.parent = parent,
						.depth = tree->nodes.items[parent].depth + 1 });
	}
	return *child;
}

struct sorting {
	const struct call_tree *tree;
	sibling_order *order;
	const void *closure;
};

static int compare_nodes(const void *left_id, const void *right_id, void *closure)
{
	const uint32_t left = *(const uint32_t *)left_id, right = *(const uint32_t *)right_id;
	const struct sorting *sorting = closure;
	const struct call_node *nodes = sorting->tree->nodes.items;

	return COMPARE(nodes[left].parent, nodes[right].parent)
		       ?: sorting->order(sorting->tree, left, right, sorting->closure);
}

void call_tree__finish(struct call_tree *tree, sibling_order *order, const void *closure)
{
	struct call_node *nodes = tree->nodes.items;
	const size_t count = tree->nodes.count;
	AUTO_FREE uint32_t *ids = memory_new(count, sizeof(*ids));

	for (size_t i = count - 1; i > 0; i--) {
		amount__add(&nodes[i].total, nodes[i].self);
		amount__add(&nodes[nodes[i].parent].total, nodes[i].total);
		ids[i] = i;
	}
	qsort_r(ids + 1, count - 1, sizeof(*ids), compare_nodes,
		&(struct sorting){ tree, order, closure });
	for (size_t i = count - 1; i > 0; i--) {
		struct call_node *parent = &nodes[nodes[ids[i]].parent];

		nodes[ids[i]].next_sibling = parent->first_child;
		parent->first_child = ids[i];
	}
}

static int largest_first(const struct call_tree *tree, uint32_t left_id, uint32_t right_id,
			 const void *functions)
{
	const struct call_node *left = &tree->nodes.items[left_id],
			       *right = &tree->nodes.items[right_id];

	return COMPARE(right->total.value, left->total.value)
		       ?: strcmp(functions__get(functions, left->label)->name,
				 functions__get(functions, right->label)->name);
}

/* Adds a cell's frames from the one at `first` to either end. */
static void add_path(struct call_tree *tree, const struct frame_list *frames, size_t first,
		     enum call_direction direction, struct amount amount)
{
	const size_t length = direction == TOWARDS_CALLEES ? first + 1 : frames->count - first;
	uint32_t node = 0;

	for (size_t i = 0; i < length; i++)
		node = call_tree__child(
			tree, node,
			frames->items[direction == TOWARDS_CALLEES ? first - i : first + i]
				.function);
	amount__add(&tree->nodes.items[node].self, amount);
}

void call_tree__build(struct call_tree *tree, const struct query *query, const struct tally *tally)
{
	call_tree__build_around(tree, query, tally, NULL, TOWARDS_CALLEES);
}

void call_tree__build_around(struct call_tree *tree, const struct query *query,
			     const struct tally *tally, const char *name,
			     enum call_direction direction)
{
	struct frame_list frames = { 0 };

	call_tree__init(tree);
	vector_for_each(cell, &tally->cells) {
		functions__expand_activity(query->functions, cell->stack, cell->activity, &frames);
		for (size_t i = 0; i < frames.count; i++) {
			const size_t at = direction == TOWARDS_CALLERS ? i : frames.count - 1 - i;

			if (!name ||
			    strcmp(functions__get(query->functions, frames.items[at].function)
					   ->name,
				   name) == 0) {
				add_path(tree, &frames, at, direction, cell->amount);
				break;
			}
		}
	}
	vector_free(&frames);
	call_tree__finish(tree, largest_first, query->functions);
}

enum {
	COUNTER_BITS = 16
};

/* A hash of a path of calls, whose high bits choose its counter. */
static uint64_t extend_path(uint64_t path, uint32_t function)
{
	return ((path ^ path >> 32) + function) * 0x9e3779b97f4a7c15;
}

/* Adds each path's value to a counter that it shares with others, and so bounds it from above.
 * Returns the largest root's. */
static uint64_t count_paths(const struct query *query, const struct tally *tally,
			    uint64_t *counters)
{
	AUTO(table__free) struct table roots = { 0 };
	struct frame_list frames = { 0 };
	uint64_t largest = 0;

	vector_for_each(cell, &tally->cells) {
		uint64_t path = 0;

		if (!cell->amount.value)
			continue;
		functions__expand_activity(query->functions, cell->stack, cell->activity, &frames);
		for (size_t i = frames.count; i-- > 0;) {
			path = extend_path(path, frames.items[i].function);
			uint64_t *counter = &counters[path >> (64 - COUNTER_BITS)];

			*counter += MIN(cell->amount.value, UINT64_MAX - *counter);
		}
		uint64_t *root = table__slot(&roots, vector_last(&frames)->function, 0);

		*root += MIN(cell->amount.value, UINT64_MAX - *root);
		largest = MAX(largest, *root);
	}
	vector_free(&frames);
	return largest;
}

void call_tree__build_trunk(struct call_tree *tree, const struct query *query,
			    const struct tally *tally, uint64_t parts)
{
	AUTO_FREE uint64_t *counters = memory_new(1 << COUNTER_BITS, sizeof(*counters));
	const uint64_t least = count_paths(query, tally, counters) / parts;
	struct frame_list frames = { 0 };

	call_tree__init(tree);
	vector_for_each(cell, &tally->cells) {
		uint64_t path = 0;
		uint32_t node = 0;

		functions__expand_activity(query->functions, cell->stack, cell->activity, &frames);
		for (; frames.count; frames.count--) {
			path = extend_path(path, vector_last(&frames)->function);
			if (counters[path >> (64 - COUNTER_BITS)] < least)
				break;
			node = call_tree__child(tree, node, vector_last(&frames)->function);
		}
		struct call_node *last = &tree->nodes.items[node];

		amount__add(frames.count ? &last->total : &last->self, cell->amount);
	}
	vector_free(&frames);
	call_tree__finish(tree, largest_first, query->functions);
}

uint32_t call_tree__next(const struct call_tree *tree, uint32_t node, bool descend)
{
	const struct call_node *nodes = tree->nodes.items;

	if (descend && nodes[node].first_child)
		return nodes[node].first_child;
	while (node && !nodes[node].next_sibling)
		node = nodes[node].parent;
	return nodes[node].next_sibling;
}
