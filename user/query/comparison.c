#include "query/comparison.h"

#include <math.h>

#include "query/call_tree.h"
#include "query/words.h"

struct merger {
	struct comparison *comparison;
	struct table function_numbers;	 /* By name, and whether it is the kernel's. */
	struct table children;		 /* By parent and function number. */
	VECTOR(uint32_t) node_functions; /* Each node's index in `functions`. */
};

static void merger__free(struct merger *merger)
{
	table__free(&merger->function_numbers);
	table__free(&merger->children);
	vector_free(&merger->node_functions);
}

static void change__add(struct change *sum, const struct change *more)
{
	sum->ns[BEFORE] += more->ns[BEFORE];
	sum->ns[AFTER] += more->ns[AFTER];
	sum->variance += more->variance;
}

/* Marks the paths of `profile`'s modules that are the same build in `other`. */
static void find_shared_modules(const struct profile *profile, const struct profile *other,
				struct table *shared)
{
	AUTO(table__free) struct table builds = { 0 };

	vector_for_each(module, &other->modules)
		if (*module->build_id)
			table__put(&builds, hash_bytes(module->build_id, strlen(module->build_id)),
				   0, true);
	vector_for_each(module, &profile->modules)
		if (table__get(&builds, hash_bytes(module->build_id, strlen(module->build_id)), 0))
			table__put(shared, (uintptr_t)module->path, 0, true);
}

static char *name_across_builds(const struct function *function, const struct table *shared)
{
	if (function->kind == FUNCTION_UNNAMED &&
	    !table__get(shared, (uintptr_t)function->module, 0))
		return string_format("[unnamed in %s]",
				     *function->module ? path_base(function->module) : "no module");
	return string_copy_n(function->name, function->kind == FUNCTION_NAMED
						     ? length_without_clone_suffix(function->name)
						     : strlen(function->name));
}

static uint32_t function_number(struct merger *merger, const struct function *function,
				const struct table *shared)
{
	struct comparison *comparison = merger->comparison;
	AUTO_FREE char *text = name_across_builds(function, shared);
	const char *name = string_pool__keep(&comparison->names, text);
	uint64_t *number =
		table__slot(&merger->function_numbers, (uintptr_t)name, function->kernel);

	if (!*number) {
		vector_push(&comparison->functions,
			    (struct compared_function){
				    .name = name,
				    .module = string_pool__keep(&comparison->names,
								function->module) });
		*number = comparison->functions.count;
	}
	return *number;
}

static uint32_t merged_child(struct merger *merger, uint32_t parent, uint32_t function,
			     const struct function *original)
{
	struct comparison *comparison = merger->comparison;
	uint64_t *child = table__slot(&merger->children, parent, function);

	if (!*child) {
		*child = comparison->nodes.count;
		vector_push(
			&comparison->nodes,
			(struct compared_node){
				.name = comparison->functions.items[function].name,
				.is_user_code = !original->kernel && !function__is_marker(original),
				.is_wait_marker = parent && original->kind == FUNCTION_MARKER,
				.parent = parent,
				.depth = comparison->nodes.items[parent].depth + 1 });
		vector_push(&merger->node_functions, function);
	}
	return *child;
}

static int merge_side(struct merger *merger, struct query *const queries[SIDE_COUNT],
		      enum side side)
{
	struct query *query = queries[side];
	AUTO(tally__free) struct tally tally = { .keys = TALLY_STACK };
	AUTO(call_tree__free) struct call_tree tree = { 0 };
	AUTO(table__free) struct table shared = { 0 };
	const double work = merger->comparison->work[side];
	const int error = tally__add_query(&tally, query);

	if (error)
		return error;
	call_tree__build(&tree, query, &tally);
	find_shared_modules(query->profile, queries[!side]->profile, &shared);
	AUTO_FREE uint32_t *numbers =
		memory_new(functions__limit(query->functions), sizeof(*numbers));
	AUTO_FREE uint32_t *merged = memory_new(tree.nodes.count, sizeof(*merged));

	for (size_t i = 1; i < tree.nodes.count; i++) {
		const struct call_node *node = &tree.nodes.items[i];
		const struct function *function = functions__get(query->functions, node->function);
		uint32_t *number = &numbers[node->function];

		*number = *number ?: function_number(merger, function, &shared);
		merged[i] = merged_child(merger, merged[node->parent], *number - 1, function);
		struct change *self = &merger->comparison->nodes.items[merged[i]].self;

		self->ns[side] += (double)node->self.value / work;
		self->variance += node->self.variance / (work * work);
	}
	return 0;
}

static int compare_smallest_first(const void *left_id, const void *right_id, void *all_nodes)
{
	const struct compared_node *nodes = all_nodes;
	const struct compared_node *left = &nodes[*(const uint32_t *)left_id];
	const struct compared_node *right = &nodes[*(const uint32_t *)right_id];

	return COMPARE(left->total.ns[BEFORE] + left->total.ns[AFTER],
		       right->total.ns[BEFORE] + right->total.ns[AFTER])
		       ?: strcmp(right->name, left->name);
}

static void sum_and_link(struct comparison *comparison)
{
	struct compared_node *nodes = comparison->nodes.items;
	const size_t count = comparison->nodes.count;
	AUTO_FREE uint32_t *order = memory_new(count, sizeof(*order));

	for (size_t i = count - 1; i > 0; i--) {
		change__add(&nodes[i].total, &nodes[i].self);
		change__add(&nodes[nodes[i].parent].total, &nodes[i].total);
		order[i - 1] = i;
	}
	comparison->total = nodes[0].total;
	qsort_r(order, count - 1, sizeof(*order), compare_smallest_first, nodes);
	for (const uint32_t *id = order; *id; id++) {
		nodes[*id].next_sibling = nodes[nodes[*id].parent].first_child;
		nodes[nodes[*id].parent].first_child = *id;
	}
}

/* The same choice as tally_cell__self_frame's. */
static uint32_t owner_of_self(const struct compared_node *nodes, uint32_t node)
{
	if (!nodes[node].is_wait_marker)
		return node;
	for (uint32_t caller = nodes[node].parent; caller; caller = nodes[caller].parent)
		if (nodes[caller].is_user_code)
			return caller;
	return nodes[node].parent;
}

/* A depth-first walk, in which only a function's outermost call adds to its total. */
static void sum_functions(const struct merger *merger)
{
	const struct comparison *comparison = merger->comparison;
	const struct compared_node *nodes = comparison->nodes.items;
	const uint32_t *function_of = merger->node_functions.items;
	AUTO_FREE uint32_t *open_calls =
		memory_new(comparison->functions.count, sizeof(*open_calls));

	for (uint32_t node = nodes[0].first_child; node;) {
		struct compared_function *function =
			&comparison->functions.items[function_of[node]];
		uint32_t next = nodes[node].first_child;

		change__add(
			&comparison->functions.items[function_of[owner_of_self(nodes, node)]].self,
			&nodes[node].self);
		if (open_calls[function_of[node]]++ == 0)
			change__add(&function->total, &nodes[node].total);
		for (; node && !next; node = nodes[node].parent) {
			open_calls[function_of[node]]--;
			next = nodes[node].next_sibling;
		}
		node = next;
	}
}

static int compare_functions(const void *left_function, const void *right_function)
{
	const struct compared_function *left = left_function, *right = right_function;

	return COMPARE(fabs(change__ns(&right->self)), fabs(change__ns(&left->self)))
		?: COMPARE(fabs(change__ns(&right->total)), fabs(change__ns(&left->total)))
		?: strcmp(left->name, right->name);
}

int comparison__build(struct comparison *comparison, struct query *const queries[SIDE_COUNT],
		      const double work[SIDE_COUNT])
{
	AUTO(merger__free) struct merger merger = { .comparison = comparison };

	*comparison = (struct comparison){ .measure = queries[BEFORE]->measure,
					   .work = { work[BEFORE], work[AFTER] } };
	vector_push(&comparison->nodes, (struct compared_node){ .name = "" });
	vector_push(&merger.node_functions, 0);
	const int error =
		merge_side(&merger, queries, BEFORE) ?: merge_side(&merger, queries, AFTER);

	if (error)
		return error;
	sum_and_link(comparison);
	sum_functions(&merger);
	vector_sort(&comparison->functions, compare_functions);
	return 0;
}

void comparison__free(struct comparison *comparison)
{
	vector_free(&comparison->functions);
	vector_free(&comparison->nodes);
	string_pool__free(&comparison->names);
}

double change__percent(const struct change *change)
{
	return change__ns(change) == 0 ? 0 : 100 * change__ns(change) / change->ns[BEFORE];
}

double change__noise_ns(const struct change *change)
{
	return 3 * sqrt(change->variance);
}

bool change__is_noise(const struct change *change)
{
	return fabs(change__ns(change)) <= change__noise_ns(change);
}
