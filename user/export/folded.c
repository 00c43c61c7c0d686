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

struct folding {
	struct flame_tree tree;
	VECTOR(struct line) lines;
	struct table line_numbers; /* By thread name and leaf, from 1. */
	VECTOR(char *) names;	   /* Of the tree's labels. */
	uint64_t lightest;	   /* Of the samples. */
	VECTOR(uint32_t) path;
	struct buffer text;
};

static void folding__free(struct folding *folding)
{
	flame_tree__free(&folding->tree);
	vector_free(&folding->lines);
	table__free(&folding->line_numbers);
	vector_for_each(name, &folding->names)
		free(*name);
	vector_free(&folding->names);
	vector_free(&folding->path);
	buffer__free(&folding->text);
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
	struct folding *folding = closure;
	const char *comm = folding->tree.query->profile->contexts.items[sample->context].comm;
	const uint32_t leaf = flame_tree__leaf(&folding->tree, sample);
	uint64_t *number = table__slot(&folding->line_numbers, (uintptr_t)comm, leaf);

	if (!*number) {
		vector_push(&folding->lines, (struct line){ .comm = comm, .leaf = leaf });
		*number = folding->lines.count;
	}
	folding->lightest = MIN(folding->lightest, MAX(sample->value, 1));
	folding->lines.items[*number - 1].value += sample->value;
	return 0;
}

static int compare_lines(const void *left, const void *right, void *closure)
{
	const struct line *a = left, *b = right;
	const uint32_t *positions = closure;

	return a->comm != b->comm ? strcmp(a->comm, b->comm)
				  : COMPARE(positions[a->leaf], positions[b->leaf]);
}

static void sort_lines(struct folding *folding)
{
	flame_tree__finish(&folding->tree);
	AUTO_FREE uint32_t *positions = flame_tree__positions(&folding->tree);

	qsort_r(folding->lines.items, folding->lines.count, sizeof(struct line), compare_lines,
		positions);
}

/* How much a count of one stands for. */
static uint64_t value_of_one(const struct folding *folding)
{
	const struct measure *measure = &folding->tree.query->measure;

	if (measure->unit != UNIT_NANOSECONDS)
		return 1;
	/* Where the rate changed, a sample at a lower one counts for several. */
	return measure__has_waits(measure) ? MICROSECOND : folding->lightest;
}

static void write_line(struct folding *folding, const struct line *line, FILE *out)
{
	const struct call_node *nodes = folding->tree.calls.nodes.items;
	const uint64_t step = value_of_one(folding);
	AUTO_FREE char *thread = fold_name(or_unknown(line->comm));

	for (uint32_t node = line->leaf; node; node = nodes[node].parent)
		vector_push(&folding->path, node);
	buffer__add_string(&folding->text, thread);
	while (folding->path.count) {
		const uint32_t node = folding->path.items[--folding->path.count];

		buffer__add(&folding->text, ";", 1);
		buffer__add_string(&folding->text, folding->names.items[nodes[node].label]);
	}
	buffer__format(&folding->text, " %" PRIu64 "\n", (line->value + step / 2) / step);
	stream_drain(out, &folding->text);
}

int export_folded(struct query *query, FILE *out)
{
	AUTO(folding__free) struct folding folding = { .lightest = UINT64_MAX };

	flame_tree__init(&folding.tree, query, FLAME_NAMES_ONLY);
	const int error = query__visit(query, add_sample, &folding);

	if (error || !folding.lines.count)
		return error;
	sort_lines(&folding);
	vector_for_each(label, &folding.tree.labels)
		vector_push(&folding.names, fold_name(label->name));
	vector_for_each(line, &folding.lines)
		write_line(&folding, line, out);
	return 0;
}
