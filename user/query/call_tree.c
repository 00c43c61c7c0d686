#include "query/call_tree.h"

struct tree_builder {
	struct call_tree *tree;
	struct functions *functions;
	struct table children; /* By parent and function. */
	struct frame_list frames;
};

static struct tree_builder tree_builder_for(struct call_tree *tree, const struct query *query)
{
	*tree = (struct call_tree){ 0 };
	vector_push(&tree->nodes, (struct call_node){ 0 });
	return (struct tree_builder){ .tree = tree, .functions = query->functions };
}

static void tree_builder__free(struct tree_builder *builder)
{
	table__free(&builder->children);
	vector_free(&builder->frames);
}

static uint32_t child_of(struct tree_builder *builder, uint32_t parent, uint32_t function)
{
	struct call_tree *tree = builder->tree;
	uint64_t *child = table__slot(&builder->children, parent, function);

	if (!*child) {
		*child = tree->nodes.count;
		vector_push(&tree->nodes,
			    (struct call_node){ .function = function,
						.parent = parent,
						.depth = tree->nodes.items[parent].depth + 1 });
	}
	return *child;
}

/* Adds the expanded stack from the frame at `first` to either of its ends. */
static void add_path(struct tree_builder *builder, const struct tally_cell *cell, size_t first,
		     enum call_direction direction)
{
	const struct frame_list *frames = &builder->frames;
	const size_t length = direction == TOWARDS_CALLEES ? first + 1 : frames->count - first;
	uint32_t node = 0;

	for (size_t i = 0; i < length; i++)
		node = child_of(builder, node,
				frames->items[direction == TOWARDS_CALLEES ? first - i : first + i]
					.function);
	if (direction == TOWARDS_CALLEES && cell->activity != ACTIVITY_RUNNING)
		node = child_of(builder, node,
				functions__wait_marker(builder->functions, cell->activity));
	amount__add(&builder->tree->nodes.items[node].self, cell->amount);
}

static int compare_smallest_first(const void *left_id, const void *right_id, void *closure)
{
	const struct tree_builder *builder = closure;
	const struct call_node *left = &builder->tree->nodes.items[*(const uint32_t *)left_id];
	const struct call_node *right = &builder->tree->nodes.items[*(const uint32_t *)right_id];

	return COMPARE(left->parent, right->parent) ?: COMPARE(left->total.value, right->total.value)
		?: strcmp(functions__get(builder->functions, right->function)->name,
			  functions__get(builder->functions, left->function)->name);
}

static void sum_and_link(struct tree_builder *builder)
{
	struct call_node *nodes = builder->tree->nodes.items;
	const size_t count = builder->tree->nodes.count;
	AUTO_FREE uint32_t *order = memory_new(count, sizeof(*order));

	for (size_t i = count - 1; i > 0; i--) {
		amount__add(&nodes[i].total, nodes[i].self);
		amount__add(&nodes[nodes[i].parent].total, nodes[i].total);
		order[i] = i;
	}
	qsort_r(order + 1, count - 1, sizeof(*order), compare_smallest_first, builder);
	for (size_t i = 1; i < count; i++) {
		struct call_node *parent = &nodes[nodes[order[i]].parent];

		nodes[order[i]].next_sibling = parent->first_child;
		parent->first_child = order[i];
	}
}

void call_tree__build(struct call_tree *tree, const struct query *query, const struct tally *tally)
{
	AUTO(tree_builder__free) struct tree_builder builder = tree_builder_for(tree, query);

	vector_for_each(cell, &tally->cells) {
		functions__expand(query->functions, cell->stack, &builder.frames);
		add_path(&builder, cell, builder.frames.count - 1, TOWARDS_CALLEES);
	}
	sum_and_link(&builder);
}

void call_tree__build_around(struct call_tree *tree, const struct query *query,
			     const struct tally *tally, const char *name,
			     enum call_direction direction)
{
	AUTO(tree_builder__free) struct tree_builder builder = tree_builder_for(tree, query);
	const struct frame_list *frames = &builder.frames;

	vector_for_each(cell, &tally->cells) {
		functions__expand(query->functions, cell->stack, &builder.frames);
		for (size_t i = 0; i < frames->count; i++) {
			const size_t at = direction == TOWARDS_CALLERS ? i : frames->count - 1 - i;

			if (strcmp(functions__get(query->functions, frames->items[at].function)
					   ->name,
				   name) == 0) {
				add_path(&builder, cell, at, direction);
				break;
			}
		}
	}
	sum_and_link(&builder);
}

void call_tree__free(struct call_tree *tree)
{
	vector_free(&tree->nodes);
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
