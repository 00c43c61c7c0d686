#include "export/flame_tree.h"

#include "export/sample_frames.h"

static uint32_t intern_label(struct flame_tree *tree, struct flame_label label)
{
	const char *module = tree->style == FLAME_NAMES_ONLY ? "" : label.module;
	uint64_t *id =
		table__slot(&tree->labels_by_name, string_pool__intern(&tree->names, label.name),
			    string_pool__intern(&tree->names, module));

	if (!*id) {
		*id = tree->labels.count;
		vector_push(&tree->labels, label);
	}
	return *id;
}

static struct flame_label marker_label(const char *name)
{
	return (struct flame_label){ name, "", "", FLAME_MARKER };
}

static uint32_t function_label(struct flame_tree *tree, uint32_t id)
{
	uint64_t *known = table__slot(&tree->labels_by_function, id, 0);

	if (*known)
		return *known;
	const struct function *function = functions__get(tree->query->functions, id);
	struct flame_label label = { function->name, function->module, function->file,
				     function->kernel ? FLAME_KERNEL : FLAME_USER };

	if (function__is_marker(function))
		label.kind = FLAME_MARKER;
	return *known = intern_label(tree, label);
}

static uint32_t child_of(struct flame_tree *tree, uint32_t parent, uint32_t label)
{
	uint64_t *child = table__slot(&tree->children, parent, label);

	if (!*child) {
		*child = tree->nodes.count;
		vector_push(&tree->nodes, (struct flame_node){
						  .label = label,
						  .parent = parent,
						  .depth = tree->nodes.items[parent].depth + 1,
					  });
	}
	return *child;
}

uint32_t flame_tree__leaf(struct flame_tree *tree, const struct profile_sample *sample)
{
	const bool by_program = tree->style == FLAME_BY_PROGRAM;
	const char *program =
		by_program ? program_title(tree->query->profile, sample->context) : NULL;
	const unsigned activity = activity_of(sample);
	/* The profile's strings are interned. */
	uint64_t *leaf = table__slot(&tree->leaves, (uintptr_t)program,
				     (uint64_t)sample->stack * ACTIVITY_COUNT + activity);

	if (*leaf)
		return *leaf;
	uint32_t node =
		by_program ? child_of(tree, 0, intern_label(tree, marker_label(program))) : 0;

	sample_frames(tree->query, sample->stack, activity, &tree->frames);
	for (size_t i = tree->frames.count; i-- > 0;)
		node = child_of(tree, node, function_label(tree, tree->frames.items[i].function));
	return *leaf = node;
}

static int add_sample(const struct profile_sample *sample, void *closure)
{
	struct flame_tree *tree = closure;
	const uint32_t leaf = flame_tree__leaf(tree, sample);

	tree->nodes.items[leaf].samples++;
	tree->nodes.items[leaf].ns += sample->value;
	return 0;
}

int flame_tree__add_samples(struct flame_tree *tree)
{
	return query__visit(tree->query, add_sample, tree);
}

void flame_tree__init(struct flame_tree *tree, struct query *query, enum flame_style style)
{
	*tree = (struct flame_tree){ .query = query, .style = style };
	vector_resize(&tree->nodes, 1);
	vector_push(&tree->labels, marker_label("all"));
}

void flame_tree__free(struct flame_tree *tree)
{
	vector_free(&tree->nodes);
	vector_free(&tree->labels);
	table__free(&tree->labels_by_function);
	table__free(&tree->labels_by_name);
	table__free(&tree->children);
	table__free(&tree->leaves);
	string_pool__free(&tree->names);
	vector_free(&tree->frames);
}

static int compare_backwards(const void *left, const void *right, void *closure)
{
	const struct flame_tree *tree = closure;
	const struct flame_node *nodes = tree->nodes.items;
	const struct flame_label *a = &tree->labels.items[nodes[*(const uint32_t *)left].label];
	const struct flame_label *b = &tree->labels.items[nodes[*(const uint32_t *)right].label];

	return strcmp(b->name, a->name) ?: strcmp(b->module, a->module);
}

struct flame_order flame_tree__order(const struct flame_tree *tree)
{
	AUTO_FREE uint32_t *first_child = memory_new(tree->nodes.count, sizeof(uint32_t));
	AUTO_FREE uint32_t *next_sibling = memory_new(tree->nodes.count, sizeof(uint32_t));
	AUTO(flame_order__free) struct flame_order pending = { 0 };
	struct flame_order order = { 0 };

	for (uint32_t node = 1; node < tree->nodes.count; node++) {
		uint32_t *first = &first_child[tree->nodes.items[node].parent];

		next_sibling[node] = *first;
		*first = node;
	}
	vector_push(&pending, 0);
	while (pending.count) {
		const uint32_t node = pending.items[--pending.count];
		const size_t base = pending.count;

		vector_push(&order, node);
		for (uint32_t child = first_child[node]; child; child = next_sibling[child])
			vector_push(&pending, child);
		qsort_r(pending.items + base, pending.count - base, sizeof(uint32_t),
			compare_backwards, (void *)tree);
	}
	return order;
}

uint32_t *flame_order__positions(const struct flame_order *order)
{
	uint32_t *positions = memory_new(order->count, sizeof(*positions));

	for (size_t i = 0; i < order->count; i++)
		positions[order->items[i]] = i;
	return positions;
}
