/* "thread;outer;leaf 42", a line for each stack. The format has no escapes. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "export/export.h"
#include "export/flame_tree.h"
#include "export/stream.h"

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

static void write_stacks(const struct flame_tree *tree, char *const *names, FILE *out)
{
	AUTO(flame_order__free) struct flame_order order = flame_tree__order(tree);
	AUTO_FREE size_t *line_ends = memory_new(tree->nodes.count, sizeof(size_t));
	AUTO(buffer__free) struct buffer line = { 0 };
	const bool counts_samples = tree->query->measure == MEASURE_CPU;

	for (size_t i = 1; i < order.count; i++) {
		const struct flame_node *node = &tree->nodes.items[order.items[i]];
		const uint64_t microseconds = (node->ns + MICROSECOND / 2) / MICROSECOND;

		line.size = line_ends[node->parent];
		if (node->parent)
			buffer__add_string(&line, ";");
		buffer__add_string(&line, names[node->label]);
		line_ends[order.items[i]] = line.size;
		if (!node->samples)
			continue;
		stream_write(out, &line);
		fprintf(out, " %" PRIu64 "\n", counts_samples ? node->samples : microseconds);
	}
}

int export_folded(struct query *query, FILE *out)
{
	AUTO(flame_tree__free) struct flame_tree tree;
	const int error = flame_tree__build(&tree, query, true);

	if (error)
		return error;
	AUTO_FREE char **names = memory_new(tree.labels.count, sizeof(char *));

	for (size_t i = 0; i < tree.labels.count; i++)
		names[i] = fold_name(tree.labels.items[i].name);
	write_stacks(&tree, names, out);
	for (size_t i = 0; i < tree.labels.count; i++)
		free(names[i]);
	return 0;
}
