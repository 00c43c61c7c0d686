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

static uint32_t colour_of(const struct change *change)
{
	if (change__is_noise(change) || change__both_sides(change) <= 0)
		return UNCHANGED;
	const double share =
		change__delta(change) / MAX(change->value[BEFORE], change->value[AFTER]);

	return share > 0 ? svg_blend(SLIGHTLY_MORE, FAR_MORE, share)
			 : svg_blend(SLIGHTLY_LESS, FAR_LESS, -share);
}

/* For each unit of work, an event may happen less than once. */
static struct short_text change_text(enum unit unit, double value)
{
	struct short_text result = unit_text(unit, (uint64_t)MIN(value, 0x1p63));

	if (unit == UNIT_COUNT && value < 100)
		snprintf(result.text, sizeof(result.text), "%.3g", value);
	return result;
}

static char *describe(const struct change *change, enum unit unit)
{
	return string_format(
		"%s before, %s after: %c%s%s", change_text(unit, change->value[BEFORE]).text,
		change_text(unit, change->value[AFTER]).text, change__delta(change) < 0 ? '-' : '+',
		change_text(unit, fabs(change__delta(change))).text,
		change__is_noise(change) ? ", within sampling noise" : "");
}

static double width_of(uint32_t node, const void *comparison)
{
	return change__both_sides(
		&((const struct comparison *)comparison)->call_totals.items[node]);
}

static struct svg_box paint(uint32_t node, const void *closure)
{
	const struct comparison *comparison = closure;
	const struct change *total = &comparison->call_totals.items[node];

	return (struct svg_box){
		.name = comparison->call_names.items[comparison->calls.nodes.items[node].label],
		.details = describe(total, comparison->measure.unit),
		.colour = colour_of(total),
	};
}

void export_diff_svg(const struct comparison *comparison, const char *const names[SIDE_COUNT],
		     FILE *out)
{
	const bool scaled = comparison->work[BEFORE] != 1 || comparison->work[AFTER] != 1;
	AUTO_FREE char *total = describe(&comparison->total, comparison->measure.unit);
	AUTO(svg_drawing__free)
	struct svg_drawing drawing = {
		.title = string_format("%s → %s", names[BEFORE], names[AFTER]),
		.subtitle = string_format(
			"%s%s: %s. Red grew, blue shrank, grey is noise. Width is both runs together.",
			measure__title(&comparison->measure), scaled ? " per unit of work" : "",
			total),
	};

	svg_drawing__add_tree(&drawing, &comparison->calls, width_of, paint, comparison);
	svg_drawing__write(&drawing, out);
}
