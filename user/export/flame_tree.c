#include "export/flame_tree.h"

#include "query/words.h"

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

static struct flame_label program_label(const char *name)
{
	return (struct flame_label){ name, "", "", "", NULL, FLAME_PROGRAM };
}

static enum flame_kind kind_of(const struct function *function)
{
	if (function__is_marker(function))
		return FLAME_MARKER;
	if (function->language)
		return FLAME_LANGUAGE;
	return function->kernel ? FLAME_KERNEL : FLAME_USER;
}

uint32_t flame_tree__label(struct flame_tree *tree, uint32_t id)
{
	uint64_t *known = table__slot(&tree->labels_by_function, id, 0);

	if (*known)
		return *known;
	const struct function *function = functions__get(tree->functions, id);

	return *known = intern_label(tree, (struct flame_label){ function->name, function->module,
								 function->short_module ?: "",
								 function->file, function->language,
								 kind_of(function) });
}

uint32_t flame_tree__program(struct flame_tree *tree, const char *title)
{
	return call_tree__child(&tree->calls, 0, intern_label(tree, program_label(title)));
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
	uint32_t node = by_program ? flame_tree__program(tree, program) : 0;

	functions__expand_activity(tree->functions, sample->stack, activity, &tree->frames);
	for (size_t i = tree->frames.count; i-- > 0;)
		node = call_tree__child(&tree->calls, node,
					flame_tree__label(tree, tree->frames.items[i].function));
	return *leaf = node;
}

static int add_sample(const struct profile_sample *sample, void *closure)
{
	struct flame_tree *tree = closure;
	const uint32_t leaf = flame_tree__leaf(tree, sample);

	amount__add(&tree->calls.nodes.items[leaf].self, amount_of(sample));
	return 0;
}

static int by_name(const struct call_tree *calls, uint32_t left, uint32_t right, const void *labels)
{
	const struct flame_label *all = labels, *a = &all[calls->nodes.items[left].label],
				 *b = &all[calls->nodes.items[right].label];

	return strcmp(a->name, b->name) ?: strcmp(a->module, b->module);
}

void flame_tree__finish(struct flame_tree *tree)
{
	call_tree__finish(&tree->calls, by_name, tree->labels.items);
}

int flame_tree__add_samples(struct flame_tree *tree)
{
	const int error = query__visit(tree->query, add_sample, tree);

	flame_tree__finish(tree);
	return error;
}

void flame_tree__init(struct flame_tree *tree, struct query *query, enum flame_style style)
{
	*tree = (struct flame_tree){ .query = query,
				     .functions = query->functions,
				     .style = style };
	call_tree__init(&tree->calls);
	vector_push(&tree->labels, program_label("all"));
}

void flame_tree__free(struct flame_tree *tree)
{
	call_tree__free(&tree->calls);
	vector_free(&tree->labels);
	table__free(&tree->labels_by_function);
	table__free(&tree->labels_by_name);
	table__free(&tree->leaves);
	string_pool__free(&tree->names);
	vector_free(&tree->frames);
}

uint32_t *flame_tree__positions(const struct flame_tree *tree)
{
	uint32_t *positions = memory_new(tree->calls.nodes.count, sizeof(*positions));

	for (uint32_t node = 0, count = 0; (node = call_tree__next(&tree->calls, node, true));)
		positions[node] = ++count;
	return positions;
}
