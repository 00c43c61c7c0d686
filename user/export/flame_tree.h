/* Stacks merged by function, in the order that flame graphs have. */
#pragma once

#include "base/string_pool.h"
#include "query/tally.h"

enum flame_kind {
	FLAME_USER,
	FLAME_KERNEL,
	FLAME_MARKER, /* No code: the root, a program's name, a cut or a kind of wait. */
};

enum flame_style {
	FLAME_BY_PROGRAM, /* Each stack lies under its program's name. */
	FLAME_NAMES_ONLY, /* No such level, and equal names are one function in any module. */
};

struct flame_label {
	const char *name, *module, *file;
	enum flame_kind kind;
};

struct flame_node {
	uint32_t label, parent, depth;
	uint64_t samples, ns; /* Of the stacks that end here. */
};

/* Node 0 is the root, with label 0, and parents come before children. */
struct flame_tree {
	VECTOR(struct flame_node) nodes;
	VECTOR(struct flame_label) labels;

	/* Private. */
	struct query *query;
	enum flame_style style;
	struct table labels_by_function, labels_by_name, children, leaves;
	struct string_pool names;
	struct frame_list frames;
};

struct flame_order {
	uint32_t *items;
	size_t count, capacity;
};

/* With only its root. */
void flame_tree__init(struct flame_tree *tree, struct query *query, enum flame_style style);
void flame_tree__free(struct flame_tree *tree);

/* Counts all of the query's samples in their nodes. */
int flame_tree__add_samples(struct flame_tree *tree);
/* The node where a sample's stack ends, which is added if it is new. */
uint32_t flame_tree__leaf(struct flame_tree *tree, const struct profile_sample *sample);

/* Every node in preorder, with siblings by name. Release it with flame_order__free. */
struct flame_order flame_tree__order(const struct flame_tree *tree);

/* For each node, its place in `order`. The caller frees the result. */
uint32_t *flame_order__positions(const struct flame_order *order);

static inline void flame_order__free(struct flame_order *order)
{
	vector_free(order);
}
