/* The flame graph of one profile. */
#include <xxhash.h>

#include "base/units.h"
#include "export/export.h"
#include "export/flame_tree.h"
#include "export/svg_drawing.h"
#include "query/words.h"

/* A name has the same colour in every graph. */
static uint32_t colour_of(const struct flame_label *label)
{
	static const uint32_t ranges[][2] = {
		[FLAME_USER] = { 0xf79682, 0xf7dc82 },
		[FLAME_KERNEL] = { 0x82d8f7, 0x8fb0f7 },
		[FLAME_MARKER] = { 0xced2da, 0xced2da },
	};
	const double share = (double)XXH32(label->name, strlen(label->name), 0) / UINT32_MAX;

	return svg_blend(ranges[label->kind][0], ranges[label->kind][1], share);
}

/* For each node, with its descendants. */
static struct amount *sum_totals(const struct flame_tree *tree)
{
	struct amount *totals = memory_new(tree->nodes.count, sizeof(*totals));

	for (size_t id = tree->nodes.count; id-- > 1;) {
		const struct flame_node *node = &tree->nodes.items[id];

		amount__add(&totals[id],
			    (struct amount){ .samples = node->samples, .value = node->ns });
		amount__add(&totals[node->parent], totals[id]);
	}
	return totals;
}

static void add_boxes(struct svg_drawing *drawing, const struct flame_tree *tree,
		      const struct amount *totals)
{
	AUTO(flame_order__free) struct flame_order order = flame_tree__order(tree);
	AUTO_FREE double *next_left = memory_new(tree->nodes.count, sizeof(double));

	vector_for_each(id, &order) {
		const struct flame_node *node = &tree->nodes.items[*id];
		const struct flame_label *label = &tree->labels.items[node->label];
		const struct amount *total = &totals[*id];
		const double left = next_left[node->parent];
		const double width = (double)total->value / (double)MAX(totals[0].value, 1);

		next_left[node->parent] += width;
		next_left[*id] = left;
		if (width < SVG_NARROWEST_BOX)
			continue;
		char *details =
			string_format("%s samples, %s, %s%s%s", units_count(total->samples).text,
				      units_duration(total->value).text,
				      units_share(total->value, totals[0].value).text,
				      *label->module ? ", in " : "", label->module);

		vector_push(&drawing->boxes, (struct svg_box){ label->name, details, node->depth,
							       left, width, colour_of(label) });
	}
}

int export_svg(struct query *query, FILE *out)
{
	AUTO(flame_tree__free) struct flame_tree tree;

	flame_tree__init(&tree, query, FLAME_BY_PROGRAM);
	const int error = flame_tree__add_samples(&tree);

	if (error)
		return error;
	AUTO_FREE struct amount *totals = sum_totals(&tree);
	AUTO(svg_drawing__free)
	struct svg_drawing drawing = {
		.title = string_copy(query->profile->recording.target),
		.subtitle = string_format(
			"%s of %s over %s. User code is warm, the kernel blue. Hover for details.",
			units_duration(totals[0].value).text, measure_title(query->measure),
			units_duration(query->end - query->start).text),
	};

	add_boxes(&drawing, &tree, totals);
	svg_drawing__write(&drawing, out);
	return 0;
}
