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
		[FLAME_USER] = { 0xf79682, 0xf7dc82 },	   [FLAME_KERNEL] = { 0x82d8f7, 0x8fb0f7 },
		[FLAME_LANGUAGE] = { 0xc4e58c, 0x8ee0a6 }, [FLAME_MARKER] = { 0xced2da, 0xced2da },
		[FLAME_PROGRAM] = { 0xced2da, 0xced2da },
	};
	const double share = (double)XXH32(label->name, strlen(label->name), 0) / UINT32_MAX;

	return svg_blend(ranges[label->kind][0], ranges[label->kind][1], share);
}

static double width_of(uint32_t node, const void *tree)
{
	return (double)((const struct flame_tree *)tree)->calls.nodes.items[node].total.value;
}

static struct svg_box paint(uint32_t node, const void *closure)
{
	const struct flame_tree *tree = closure;
	const struct call_node *nodes = tree->calls.nodes.items;
	const struct flame_label *label = &tree->labels.items[nodes[node].label];
	const struct amount *total = &nodes[node].total;

	return (struct svg_box){
		.name = label->name,
		.details = string_format("%s samples, %s, %s%s%s%s%s",
					 units_count(total->samples).text,
					 unit_text(tree->query->measure.unit, total->value).text,
					 units_share(total->value, nodes->total.value).text,
					 label->language ? ", " : "", label->language ?: "",
					 *label->module ? ", in " : "", label->module),
		.colour = colour_of(label),
	};
}

static const char *explain_colours(const struct flame_tree *tree)
{
	vector_for_each(label, &tree->labels)
		if (label->kind == FLAME_LANGUAGE)
			return "A language's code is green, native code warm, the kernel blue";
	return "User code is warm, the kernel blue";
}

int export_svg(struct query *query, FILE *out)
{
	AUTO(flame_tree__free) struct flame_tree tree;

	flame_tree__init(&tree, query, FLAME_BY_PROGRAM);
	const int error = flame_tree__add_samples(&tree);

	if (error)
		return error;
	AUTO_FREE char *total =
		measure__describe(&query->measure, tree.calls.nodes.items->total.value);
	AUTO(svg_drawing__free)
	struct svg_drawing drawing = {
		.title = string_copy(query->profile->recording.target),
		.subtitle = string_format("%s over %s. %s. Hover for details.", total,
					  units_duration(query->end - query->start).text,
					  explain_colours(&tree)),
	};

	svg_drawing__add_tree(&drawing, &tree.calls, width_of, paint, &tree);
	svg_drawing__write(&drawing, out);
	return 0;
}
