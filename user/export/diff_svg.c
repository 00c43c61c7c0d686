/* The differential flame graph. Widths follow both sides, so that what has gone is still drawn. */
#include <math.h>

#include "base/units.h"
#include "export/export.h"
#include "export/svg_drawing.h"
#include "query/words.h"

enum {
	UNCHANGED = 0xe2e4e9,
	SLIGHTLY_MORE = 0xfcd5d0,
	FAR_MORE = 0xf2665a,
	SLIGHTLY_LESS = 0xd2e2fb,
	FAR_LESS = 0x5c97ee,
};

static double both_sides(const struct change *change)
{
	return change->ns[BEFORE] + change->ns[AFTER];
}

static uint32_t colour_of(const struct change *change)
{
	if (change__is_noise(change) || both_sides(change) <= 0)
		return UNCHANGED;
	const double share = change__ns(change) / MAX(change->ns[BEFORE], change->ns[AFTER]);

	return share > 0 ? svg_blend(SLIGHTLY_MORE, FAR_MORE, share)
			 : svg_blend(SLIGHTLY_LESS, FAR_LESS, -share);
}

static char *describe(const struct change *change)
{
	return string_format("%s before, %s after: %c%s%s",
			     units_duration((uint64_t)change->ns[BEFORE]).text,
			     units_duration((uint64_t)change->ns[AFTER]).text,
			     change__ns(change) < 0 ? '-' : '+',
			     units_duration((uint64_t)fabs(change__ns(change))).text,
			     change__is_noise(change) ? ", within sampling noise" : "");
}

static void add_boxes(struct svg_drawing *drawing, const struct comparison *comparison)
{
	const struct compared_node *nodes = comparison->nodes.items;
	AUTO_FREE double *lefts = memory_new(comparison->nodes.count, sizeof(double));
	const double whole = both_sides(&comparison->total);

	for (size_t id = 0; id < comparison->nodes.count && whole > 0; id++) {
		const struct compared_node *node = &nodes[id];
		const double width = both_sides(&node->total) / whole;
		double left = lefts[id];

		if (width < SVG_NARROWEST_BOX)
			continue;
		vector_push(&drawing->boxes,
			    (struct svg_box){ id ? node->name : "all", describe(&node->total),
					      node->depth, left, width, colour_of(&node->total) });
		for (uint32_t child = node->first_child; child; child = nodes[child].next_sibling) {
			lefts[child] = left;
			left += both_sides(&nodes[child].total) / whole;
		}
	}
}

void export_diff_svg(const struct comparison *comparison, const char *const names[SIDE_COUNT],
		     FILE *out)
{
	const bool scaled = comparison->work[BEFORE] != 1 || comparison->work[AFTER] != 1;
	AUTO_FREE char *total = describe(&comparison->total);
	AUTO(svg_drawing__free)
	struct svg_drawing drawing = {
		.title = string_format("%s → %s", names[BEFORE], names[AFTER]),
		.subtitle = string_format(
			"%s%s: %s. Red grew, blue shrank, grey is noise. Width is both runs together.",
			measure_title(comparison->measure), scaled ? " per unit of work" : "",
			total),
	};

	add_boxes(&drawing, comparison);
	svg_drawing__write(&drawing, out);
}
