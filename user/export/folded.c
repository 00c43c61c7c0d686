/* "thread;outer;leaf 42", a line for each stack. The format has no escapes. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "export/export.h"
#include "export/flame_tree.h"
#include "export/stream.h"
#include "query/words.h"

struct line {
	const char *comm;
	uint32_t leaf;
	uint64_t value;
};

struct collapsing {
	struct flame_tree tree;
	VECTOR(struct line) lines;
	struct table line_numbers; /* By thread name and leaf, from 1. */
	VECTOR(char *) names;	   /* Of the tree's labels. */
	uint64_t lightest;	   /* Of the samples. */
	VECTOR(uint32_t) path;
	struct buffer text;
};

static void collapsing__free(struct collapsing *collapsing)
{
	flame_tree__free(&collapsing->tree);
	vector_free(&collapsing->lines);
	table__free(&collapsing->line_numbers);
	vector_for_each(name, &collapsing->names)
		free(*name);
	vector_free(&collapsing->names);
	vector_free(&collapsing->path);
	buffer__free(&collapsing->text);
}

/* Returns the name with nothing in it that ends a frame or a line, or looks like a count. */
static char *fold_name(const char *name)
{
	struct buffer buffer = { 0 };

	text_add_printable(&buffer, name);
	char *text = buffer__string(&buffer);

	for (char *at = text; *at; at++) {
		if (*at == ';')
			*at = ':';
		/* Readers trim lines, and take "leaf 2 42" for two counts. */
		else if (*at == ' ' && (at == text || !at[1 + strspn(at + 1, "0123456789.")]))
			*at = '_';
	}
	return text;
}

static int add_sample(const struct profile_sample *sample, void *closure)
{
	struct collapsing *collapsing = closure;
	const char *comm = collapsing->tree.query->profile->contexts.items[sample->context].comm;
	const uint32_t leaf = flame_tree__leaf(&collapsing->tree, sample);
	uint64_t *number = table__slot(&collapsing->line_numbers, (uintptr_t)comm, leaf);

	if (!*number) {
		vector_push(&collapsing->lines, (struct line){ .comm = comm, .leaf = leaf });
		*number = collapsing->lines.count;
	}
	collapsing->lightest = MIN(collapsing->lightest, MAX(sample->value, 1));
	collapsing->lines.items[*number - 1].value += sample->value;
	return 0;
}

static int compare_lines(const void *left, const void *right, void *closure)
{
	const struct line *a = left, *b = right;
	const uint32_t *positions = closure;

	return a->comm != b->comm ? strcmp(a->comm, b->comm)
				  : COMPARE(positions[a->leaf], positions[b->leaf]);
}

static void sort_lines(struct collapsing *collapsing)
{
	flame_tree__finish(&collapsing->tree);
	AUTO_FREE uint32_t *positions = flame_tree__positions(&collapsing->tree);

	qsort_r(collapsing->lines.items, collapsing->lines.count, sizeof(struct line),
		compare_lines, positions);
}

/* How much a count of one stands for. */
static uint64_t value_of_one(const struct collapsing *collapsing)
{
	const struct measure *measure = &collapsing->tree.query->measure;

	if (measure->unit != UNIT_NANOSECONDS)
		return 1;
	/* Where the rate changed, a sample at a lower one counts for several. */
	return measure__has_waits(measure) ? MICROSECOND : collapsing->lightest;
}

static void write_line(struct collapsing *collapsing, const struct line *line, FILE *out)
{
	const struct call_node *nodes = collapsing->tree.calls.nodes.items;
	const uint64_t step = value_of_one(collapsing);
	AUTO_FREE char *thread = fold_name(or_unknown(line->comm));

	for (uint32_t node = line->leaf; node; node = nodes[node].parent)
		vector_push(&collapsing->path, node);
	buffer__add_string(&collapsing->text, thread);
	while (collapsing->path.count) {
		const uint32_t node = collapsing->path.items[--collapsing->path.count];

		buffer__add(&collapsing->text, ";", 1);
		buffer__add_string(&collapsing->text, collapsing->names.items[nodes[node].label]);
	}
	buffer__format(&collapsing->text, " %" PRIu64 "\n", (line->value + step / 2) / step);
	stream_drain(out, &collapsing->text);
}

int export_folded(struct query *query, FILE *out)
{
	AUTO(collapsing__free) struct collapsing collapsing = { .lightest = UINT64_MAX };

	flame_tree__init(&collapsing.tree, query, FLAME_NAMES_ONLY);
	const int error = query__visit(query, add_sample, &collapsing);

	if (error || !collapsing.lines.count)
		return error;
	sort_lines(&collapsing);
	vector_for_each(label, &collapsing.tree.labels)
		vector_push(&collapsing.names, fold_name(label->name));
	vector_for_each(line, &collapsing.lines)
		write_line(&collapsing, line, out);
	return 0;
}
