#include <errno.h>

#include "query/lookup.h"
#include "query/words.h"
#include "view/json_parts.h"
#include "view/report_parts.h"

static const struct {
	int (*print)(const struct report *report, struct page *page);
	int (*add_json)(const struct report *report, struct json *json);
} views[] = {
	[VIEW_OVERVIEW] = { overview_print, overview_add_json },
	[VIEW_TABLE] = { table_print, table_add_json },
	[VIEW_TREE] = { tree_print, tree_add_json },
	[VIEW_CALLERS] = { tree_print, tree_add_json },
	[VIEW_CALLEES] = { tree_print, tree_add_json },
	[VIEW_LINES] = { lines_print, lines_add_json },
	[VIEW_TIMELINE] = { timeline_print, timeline_add_json },
};

static void report__free(struct report *report)
{
	wait_sites__free(&report->waits);
	tally__free(&report->contexts);
	tally__free(&report->stacks);
	time_slots__free(&report->activity);
	memory_overview__free(&report->memory);
	advice__free(&report->advice);
}

static bool admit(const struct profile_sample *sample, void *closure)
{
	struct report *report = closure;

	if (wait_sites__is_idle(&report->waits, sample->stack, activity_of(sample)))
		return false;
	tally__add(&report->contexts, sample);
	if (report->activity.lane_count)
		time_slots__add(&report->activity, sample, (const uint32_t[]){ 0 }, 1);
	return true;
}

static int prepare_overview(struct report *report, size_t width)
{
	struct query *query = report->query;
	const size_t slots =
		MIN(MAX(width, LABEL_WIDTH + PEAK_WIDTH + 10) - LABEL_WIDTH - PEAK_WIDTH, 100);
	const int error = query->measure.kind == MEASURE_EVENT
				  ? 0
				  : wait_sites__gather(&report->waits, query);

	if (report->options->show_idle)
		wait_sites__unfold(&report->waits);
	report->activity = time_slots__over(query, slot_length_for(query, slots), 1);
	return error;
}

static int gather(struct report *report, size_t width)
{
	const struct report_options *options = report->options;
	const bool needs_both = dimensions__have_owner(&options->dimensions) &&
				dimensions__have_code(&options->dimensions);
	int error = options->view == VIEW_OVERVIEW ? prepare_overview(report, width) : 0;

	report->stacks.keys = needs_both ? TALLY_BOTH : TALLY_STACK;
	report->contexts.keys = TALLY_CONTEXT;
	report->query->keeps_allocators |= options->function != NULL;
	error = error ?: tally__add_query_if(&report->stacks, report->query, admit, report);
	if (options->view == VIEW_OVERVIEW && is_of_memory(report->query))
		error = error ?: memory_overview__gather(&report->memory, report);
	if (error)
		return error;
	report->stats = sample_stats__take(report->query, &report->stacks, &report->contexts);
	advice__gather_for_query(&report->advice, report->query, &report->stats);
	if (!options->function)
		return 0;
	report->function = lookup_function(report->query, &report->stacks, options->function);
	return report->function ? 0 : -ENOENT;
}

static int print_json(const struct report *report, FILE *out)
{
	const struct query *query = report->query;
	AUTO(json__free) struct json json = { 0 };

	json__begin_object(&json, NULL);
	json__string(&json, "target", query->profile->recording.target);
	json__measure(&json, query);
	json__count(&json, "from_ns", query->start - query->profile->start);
	json__count(&json, "duration_ns", query->end - query->start);
	json__count(&json, "samples", report->stacks.total.samples);
	json__value(&json, "total", query->measure.unit, report->stacks.total.value);
	const int error = views[report->options->view].add_json(report, &json);

	advice__add_json(&report->advice, &json);
	json__end_object(&json);
	if (!error)
		json__print_line(&json, out);
	return error;
}

int report_print(struct query *query, const struct report_options *options, struct page *page)
{
	AUTO(report__free)
	struct report report = { .query = query, .options = options };
	const int error = gather(&report, page->width);

	if (error)
		return error;
	if (options->json)
		return print_json(&report, page->out);
	if (options->view != VIEW_OVERVIEW) {
		print_amounts(&report, page);
		if (report.stacks.total.runnable_ns)
			page__prose(
				page, STYLE_FAINT,
				"Of that, %s is runnable: waiting for a CPU. --ignore 'waiting: runnable' leaves it out.",
				units_duration(report.stacks.total.runnable_ns).text);
		page__end_line(page);
	}
	return views[options->view].print(&report, page);
}

void add_amount_titles(const struct report *report, struct page *page)
{
	page__add(page, STYLE_HEADING, "%9s", measure__column_title(&report->query->measure));
	if (report->stacks.total.runnable_ns && report->query->measure.kind == MEASURE_OFF_CPU)
		page__add(page, STYLE_HEADING, "  %9s", "blocked");
	if (report->stacks.total.runnable_ns)
		page__add(page, STYLE_HEADING, "  %9s", "runnable");
}

static struct short_text cell_or_blank(const struct report *report, uint64_t value)
{
	return value ? unit_cell(report->query->measure.unit, value) : (struct short_text){ "" };
}

void add_amount(const struct report *report, struct amount amount, struct page *page)
{
	page__add(page, STYLE_PLAIN, "%9s", cell_or_blank(report, amount.value).text);
	if (report->stacks.total.runnable_ns && report->query->measure.kind == MEASURE_OFF_CPU)
		page__add(page, STYLE_PLAIN, "  %9s",
			  cell_or_blank(report, amount.value - amount.runnable_ns).text);
	if (report->stacks.total.runnable_ns)
		page__add(page, STYLE_PLAIN, "  %9s",
			  cell_or_blank(report, amount.runnable_ns).text);
}

void print_amounts(const struct report *report, struct page *page)
{
	const struct query *query = report->query;
	const struct amount *total = &report->stacks.total;
	const uint64_t duration = query->end - query->start;
	AUTO_FREE char *value = measure__describe(&query->measure, total->value);
	AUTO_FREE char *others = measure__mention_others(&query->measure, query->profile);

	page__add(page, STYLE_PLAIN, "%s in %s", value, units_duration(duration).text);
	/* What is held is a level, which has no rate. */
	if (query->measure.kind == MEASURE_EVENT && strcmp(query->measure.name, HELD_EVENT) != 0)
		page__add(page, STYLE_PLAIN, " (%s)",
			  unit_rate(query->measure.unit, total->value, query__recorded_ns(query))
				  .text);
	if (query->measure.kind == MEASURE_EVENT)
		page__add(page, STYLE_PLAIN, ", %s sample%s", units_count(total->samples).text,
			  plural_s(total->samples));
	if (query->measure.kind == MEASURE_EVENT && report->stats.processes > 1)
		page__add(page, STYLE_PLAIN, ", %s processes",
			  units_count(report->stats.processes).text);
	if (report->waits.idle_ns)
		page__add(page, STYLE_PLAIN, ", and %s idle",
			  units_duration(report->waits.idle_ns).text);
	page__line(page, STYLE_PLAIN, "%s", filter__is_empty(query->filter) ? "" : ", filtered");
	if (others)
		page__prose(page, STYLE_FAINT, "%s", others);
}
