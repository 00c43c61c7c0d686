/* The call tree as flame graphs have it: labelled with names, and in their order. */
#pragma once

#include "base/string_pool.h"
#include "query/call_tree.h"

enum flame_kind {
	FLAME_USER,
	FLAME_KERNEL,
	FLAME_LANGUAGE,
	FLAME_MARKER,  /* No code: a cut, or a kind of wait. */
	FLAME_PROGRAM, /* The root, or the name that stacks lie under. */
};

enum flame_style {
	FLAME_BY_PROGRAM, /* Each stack lies under its program's name. */
	FLAME_NAMES_ONLY, /* No such level, and equal names are one function in any module. */
};

struct flame_label {
	const char *name, *module, *short_module, *file;
	const char *language; /* NULL but for FLAME_LANGUAGE. */
	enum flame_kind kind;
};

struct flame_tree {
	struct call_tree calls;
	VECTOR(struct flame_label) labels;

	struct query *query;
	struct functions *functions; /* The query's, unless others are set at the start. */

	/* Private. */
	enum flame_style style;
	struct table labels_by_function, labels_by_name, leaves;
	struct string_pool names;
	struct frame_list frames;
};

/* With only its root. */
void flame_tree__init(struct flame_tree *tree, struct query *query, enum flame_style style);
void flame_tree__free(struct flame_tree *tree);

/* The label of one of its `functions`. */
uint32_t flame_tree__label(struct flame_tree *tree, uint32_t id);
/* The node that a program's stacks lie under. `title` must outlive the tree. */
uint32_t flame_tree__program(struct flame_tree *tree, const char *title);
/* The node where a sample's stack ends, which is added if it is new. */
uint32_t flame_tree__leaf(struct flame_tree *tree, const struct profile_sample *sample);
/* As call_tree__finish, with siblings by name. */
void flame_tree__finish(struct flame_tree *tree);
/* Counts all of the query's samples in their nodes, and finishes the tree. */
int flame_tree__add_samples(struct flame_tree *tree);

/* For each node of a finished tree, its place in a depth-first walk. The caller frees the result.
 */
uint32_t *flame_tree__positions(const struct flame_tree *tree);
