#include "view/diff.h"

#include <math.h>

#include "base/clock.h"
#include "query/words.h"
#include "view/grid.h"
#include "view/json_parts.h"

enum {
	USUAL_ROWS = 25,
	LEAST_ROWS = 10, /* Changes within noise only fill the table up to this. */
};

/* One unit for a whole table, so that its numbers can be compared at a glance. */
struct scale {
	const char *name; /* NULL for a plain count. */
	double size;
};

static struct scale scale_for(const struct comparison *comparison)
{
	static const struct scale times[] = { { "ns", 1 },
					      { "us", MICROSECOND },
					      { "ms", MILLISECOND } };
	static const struct scale sizes[] = { { "bytes", 1 }, { "KiB", KIB }, { "MiB", MIB } };
	const double larger = MAX(comparison->total.value[BEFORE], comparison->total.value[AFTER]);
	const enum unit unit = comparison->measure.unit;
	const struct scale *scales = unit == UNIT_BYTES ? sizes : times;
	size_t step = ARRAY_SIZE(times) - 1;

	if (unit != UNIT_NANOSECONDS && unit != UNIT_BYTES)
		return (struct scale){ unit == UNIT_SAMPLES ? "samples" : NULL, 1 };
	if (unit == UNIT_NANOSECONDS && larger >= 1000.0 * SECOND)
		return (struct scale){ "s", SECOND };
	while (step && larger < 10 * scales[step].size)
		step--;
	return scales[step];
}

static struct short_text scaled_text(double value, struct scale scale, bool is_signed)
{
	const double shown = value / scale.size;
	const bool is_whole =
		value == 0 || fabs(shown) >= 100 || (scale.size == 1 && value == round(value));
	struct short_text result;

	snprintf(result.text, sizeof(result.text), is_signed && value != 0 ? "%+.*f" : "%.*f",
		 is_whole ? 0 : 1 + (fabs(shown) < 1), shown);
	return result;
}

static struct short_text percent_text(const struct change *change)
{
	struct short_text result = { "new" };

	if (isfinite(change__percent(change)))
		snprintf(result.text, sizeof(result.text), "%+.1f%%", change__percent(change));
	return result;
}

static enum style style_of(const struct change *change)
{
	if (change__is_noise(change))
		return STYLE_FAINT;
	return change__delta(change) > 0 ? STYLE_BAD : STYLE_GOOD;
}

static const struct change *ranked_change(const struct compared_function *function, bool by_total)
{
	return by_total ? &function->total : &function->self;
}

static int compare_real_changes_first(const void *left_function, const void *right_function,
				      void *by_total)
{
	const struct compared_function *left = left_function, *right = right_function;
	const struct change *one = ranked_change(left, *(bool *)by_total),
			    *other = ranked_change(right, *(bool *)by_total);

	return COMPARE(change__is_noise(one), change__is_noise(other)) ?: COMPARE(fabs(change__delta(other)), fabs(change__delta(one)))
		?: COMPARE(other->value[AFTER], one->value[AFTER]) ?: strcmp(left->name, right->name);
}

static void sort_functions(struct comparison *comparison, bool by_total)
{
	if (comparison->functions.count)
		qsort_r(comparison->functions.items, comparison->functions.count,
			sizeof(struct compared_function), compare_real_changes_first, &by_total);
}

static void print_totals(const struct comparison *comparison, const struct diff_options *options,
			 struct scale scale, struct page *page)
{
	const struct change *total = &comparison->total;
	const bool is_scaled = comparison->work[BEFORE] != 1 || comparison->work[AFTER] != 1;

	page__line(page, STYLE_HEADING, "%s%s%s%s%s", measure__title(&comparison->measure),
		   scale.name ? " in " : "", scale.name ?: "",
		   is_scaled ? " for each unit of work" : "",
		   comparison__has_spread(comparison) ? ", in the average run" : "");
	for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
		page__add(page, STYLE_PLAIN, "%-6s  %9s  %s", side == BEFORE ? "before" : "after",
			  scaled_text(total->value[side], scale, false).text,
			  options->titles[side]);
		page__add(page, STYLE_FAINT, ", %s",
			  units_duration(options->duration_ns[side]).text);
		if (is_scaled)
			page__add(page, STYLE_FAINT, ", %.10g units", comparison->work[side]);
		page__end_line(page);
	}
	page__add(page, STYLE_PLAIN, "change  ");
	page__line(page, style_of(total), "%9s  %s, %s the %s of %s",
		   scaled_text(change__delta(total), scale, true).text, percent_text(total).text,
		   change__is_noise(total) ? "within" : "beyond",
		   total->spread > change__sampling_noise(total) ? "runs' spread"
								 : "sampling noise",
		   scaled_text(change__noise(total), scale, false).text);
}

static void add_row(const struct compared_function *function, bool by_total, struct scale scale,
		    struct grid *grid)
{
	const struct change *change = ranked_change(function, by_total),
			    *other = ranked_change(function, !by_total);
	const bool is_noise = change__is_noise(change);
	AUTO_FREE char *beside = string_format("%s%s", change__is_noise(other) ? "~" : "",
					       scaled_text(change__delta(other), scale, true).text);

	grid__add(grid, scaled_text(change->value[BEFORE], scale, false).text);
	grid__add(grid, scaled_text(change->value[AFTER], scale, false).text);
	grid__add_styled(grid, style_of(change),
			 scaled_text(change__delta(change), scale, true).text);
	grid__add_styled(grid, style_of(change), is_noise ? "~" : percent_text(change).text);
	grid__add_styled(grid, style_of(other), beside);
	grid__add(grid, function->name);
	grid__add(grid, function->short_module);
}

void diff_print(struct comparison *comparison, const struct diff_options *options,
		struct page *page)
{
	const struct scale scale = scale_for(comparison);
	AUTO(grid__free) struct grid grid = { 0 };

	sort_functions(comparison, options->by_total);
	print_totals(comparison, options, scale, page);
	page__end_line(page);
	grid__add_column(&grid, COLUMN_NUMBER, "before");
	grid__add_column(&grid, COLUMN_NUMBER, "after");
	grid__add_column(&grid, COLUMN_NUMBER, options->by_total ? "total" : "self");
	grid__add_column(&grid, COLUMN_NUMBER, "change");
	grid__add_column(&grid, COLUMN_NUMBER, options->by_total ? "self" : "total");
	grid__add_column(&grid, COLUMN_TEXT, "function");
	grid__add_column(&grid, COLUMN_DETAIL, "module");
	for (size_t i = 0; i < MIN(comparison->functions.count, options->rows ?: USUAL_ROWS); i++) {
		const struct compared_function *function = &comparison->functions.items[i];
		const struct change *change = ranked_change(function, options->by_total);

		if (!options->rows && change__is_noise(change) &&
		    (i >= LEAST_ROWS || change__both_sides(change) == 0))
			break;
		add_row(function, options->by_total, scale, &grid);
	}
	grid__print(&grid, page);
	if (comparison__has_spread(comparison))
		page__line(page, STYLE_FAINT,
			   "~ marks a change within the runs' spread, or within sampling noise.");
	else
		page__prose(
			page, STYLE_FAINT,
			"~ marks a change within sampling noise. Two runs of one program often differ by more; to allow for that, give several: bpfthr diff old*.data vs new*.data");
	if (comparison->measure.kind == MEASURE_OFF_CPU)
		page__line(
			page, STYLE_FAINT,
			"Waits include time in a run queue; --ignore 'waiting: runnable' leaves it out.");
}

static void add_change_json(const char *key, enum unit unit, const struct change *change,
			    struct json *json)
{
	json__begin_object(json, key);
	json__real(json, unit_suffixed(unit, "before").text, change->value[BEFORE]);
	json__real(json, unit_suffixed(unit, "after").text, change->value[AFTER]);
	json__real(json, unit_suffixed(unit, "change").text, change__delta(change));
	json__real(json, "change_percent", change__percent(change));
	json__real(json, unit_suffixed(unit, "noise").text, change__noise(change));
	json__bool(json, "within_noise", change__is_noise(change));
	json__end_object(json);
}

void diff_print_json(struct comparison *comparison, const struct diff_options *options, FILE *out)
{
	AUTO(json__free) struct json json = { 0 };

	sort_functions(comparison, options->by_total);
	json__begin_object(&json, NULL);
	json__string(&json, "measure", measure__key(&comparison->measure));
	json__event(&json, &comparison->measure);
	for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
		json__begin_object(&json, side == BEFORE ? "before" : "after");
		json__string(&json, "title", options->titles[side]);
		json__count(&json, "duration_ns", options->duration_ns[side]);
		json__count(&json, "runs", comparison->runs[side]);
		json__count(&json, "samples", comparison->samples[side]);
		json__real(&json, "work", comparison->work[side]);
		json__end_object(&json);
	}
	add_change_json("total", comparison->measure.unit, &comparison->total, &json);
	json__begin_array(&json, "functions");
	for (size_t i = 0; i < MIN(comparison->functions.count, options->rows ?: SIZE_MAX); i++) {
		const struct compared_function *function = &comparison->functions.items[i];

		json__begin_object(&json, NULL);
		json__string(&json, "function", function->name);
		json__known_string(&json, "module", function->module);
		add_change_json("self", comparison->measure.unit, &function->self, &json);
		add_change_json("total", comparison->measure.unit, &function->total, &json);
		json__end_object(&json);
	}
	json__end_array(&json);
	json__end_object(&json);
	json__print_line(&json, out);
}
