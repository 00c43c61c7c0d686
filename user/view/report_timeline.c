/* `report --timeline`. */
#include "base/clock.h"
#include "query/spikes.h"
#include "query/words.h"
#include "view/chain.h"
#include "view/json_parts.h"
#include "view/report_parts.h"

enum {
	USUAL_LANES = 10,
	MOST_LANES = 10000,
	FUNCTION_LANES = 8,
	SLIGHT_SHARE = 100,
	NAME_WIDTH = 40,
	AMOUNT_WIDTH = 9,
	MOST_COLUMNS = 200,
	JSON_COLUMNS = 100,
	TICK_SPACING = 10,
	/* Spikes are sought in slots finer than a column, if those still have this many samples. */
	MOST_SLOTS_IN_COLUMN = 10,
	LEAST_PERIODS_IN_SLOT = 20,
};

/* Lanes by owner come first; then one for all of them, and one for those without their own. */
struct chart {
	const struct report *report;
	struct dimensions dimensions;
	struct breakdown owners;
	size_t owner_lanes;
	uint32_t *lanes_of_contexts;
	struct time_slots timeline;
	struct spikes spikes;
	size_t slots_in_column; /* Of the spikes' timeline. */
	VECTOR(uint32_t) function_lanes;
};

static void chart__free(struct chart *chart)
{
	breakdown__free(&chart->owners);
	free(chart->lanes_of_contexts);
	time_slots__free(&chart->timeline);
	spikes__free(&chart->spikes);
	vector_free(&chart->function_lanes);
}

static int add_to_chart(const struct profile_sample *sample, void *closure)
{
	struct chart *chart = closure;
	const uint32_t lanes[] = { chart->lanes_of_contexts[sample->context], chart->owner_lanes };

	time_slots__add(&chart->timeline, sample, lanes, ARRAY_SIZE(lanes));
	return 0;
}

static void assign_lanes(struct chart *chart)
{
	const size_t context_count = chart->report->query->profile->contexts.count;
	AUTO(table__free) struct table lane_numbers = { 0 };

	for (size_t lane = 0; lane < chart->owner_lanes; lane++)
		table__put(&lane_numbers, chart->owners.rows.items[lane].group, 0, lane + 1);
	chart->lanes_of_contexts = memory_new(context_count, sizeof(uint32_t));
	for (size_t i = 0; i < context_count; i++) {
		const uint64_t number = table__get(&lane_numbers, chart->owners.groups[i], 0);

		chart->lanes_of_contexts[i] = number ? number - 1 : chart->owner_lanes + 1;
	}
}

static bool has_function_lane(const struct chart *chart, uint32_t lane)
{
	vector_for_each(known, &chart->function_lanes)
		if (*known == lane)
			return true;
	return false;
}

/* The functions that spiked, then those with a notable self time. */
static void choose_function_lanes(struct chart *chart)
{
	const struct spikes *spikes = &chart->spikes;

	for (size_t i = 0; i < spikes->count; i++)
		if (!has_function_lane(chart, spikes->items[i].lane))
			vector_push(&chart->function_lanes, spikes->items[i].lane);
	while (chart->function_lanes.count < FUNCTION_LANES) {
		uint64_t most = chart->report->stacks.total.value / SLIGHT_SHARE;
		uint32_t best = UINT32_MAX;

		for (uint32_t lane = 0; lane < spikes->timeline.lane_count; lane++)
			if (spikes->functions.rows.items[lane].self.value > most &&
			    !has_function_lane(chart, lane)) {
				most = spikes->functions.rows.items[lane].self.value;
				best = lane;
			}
		if (best == UINT32_MAX)
			return;
		vector_push(&chart->function_lanes, best);
	}
}

static int chart__build(struct chart *chart, const struct report *report, size_t columns)
{
	struct query *query = report->query;
	const uint64_t column_ns = slot_length_for(query, columns);
	const struct dimensions dimensions = report->options->dimensions.count
						     ? report->options->dimensions
						     : one_dimension(BY_THREAD);

	*chart = (struct chart){ .report = report, .dimensions = dimensions };
	breakdown__build(&chart->owners, query, &report->contexts, &dimensions);
	chart->owner_lanes = MIN(chart->owners.rows.count,
				 MIN(report->options->rows ?: USUAL_LANES, MOST_LANES));
	assign_lanes(chart);
	chart->timeline = time_slots__over(query, column_ns, chart->owner_lanes + 2);
	chart->slots_in_column = MOST_SLOTS_IN_COLUMN;
	while (chart->slots_in_column > 1 &&
	       (column_ns % chart->slots_in_column ||
		column_ns / chart->slots_in_column <
			LEAST_PERIODS_IN_SLOT * query__period_ns(query)))
		chart->slots_in_column--;
	const int error = query__visit(query, add_to_chart, chart)
				  ?: spikes__find(&chart->spikes, query, &report->stacks,
						  column_ns / chart->slots_in_column);

	choose_function_lanes(chart);
	return error;
}

/* A lane column by column, which the caller frees. */
static uint64_t *read_lane(const struct chart *chart, const struct time_slots *timeline,
			   size_t lane)
{
	uint64_t *columns = memory_new(chart->timeline.slot_count, sizeof(*columns));

	for (size_t slot = 0; slot < timeline->slot_count; slot++)
		columns[slot / (chart->timeline.slot_ns / timeline->slot_ns)] +=
			time_slots__get(timeline, slot, lane);
	return columns;
}

static size_t name_width(const struct page *page)
{
	return MIN(NAME_WIDTH, page->width * 3 / 10);
}

/* With no `peak`, the lane is drawn to its own. */
static void print_lane(const struct chart *chart, const char *name,
		       const struct time_slots *timeline, size_t lane, uint64_t peak,
		       struct page *page)
{
	AUTO_FREE uint64_t *columns = read_lane(chart, timeline, lane);
	uint64_t total = 0, own_peak = 0;

	for (size_t i = 0; i < chart->timeline.slot_count; i++) {
		total += columns[i];
		own_peak = MAX(own_peak, columns[i]);
	}
	page__add_fitted(page, STYLE_PLAIN, name, name_width(page) - 1);
	page__pad(page, name_width(page));
	page__add_sparkline(page, columns, chart->timeline.slot_count, peak ?: own_peak);
	page__line(page, STYLE_FAINT, "%*s", AMOUNT_WIDTH,
		   unit_text(chart->report->query->measure.unit, total).text);
}

static void print_owner_lanes(const struct chart *chart, struct page *page)
{
	const struct time_slots *timeline = &chart->timeline;
	AUTO(buffer__free) struct buffer name = { 0 };
	uint64_t peak = 0;

	for (size_t slot = 0; slot < timeline->slot_count; slot++)
		for (size_t lane = 0; lane < chart->owner_lanes; lane++)
			peak = MAX(peak, time_slots__get(timeline, slot, lane));
	page__line(page, STYLE_HEADING, "By %s", dimension_key(chart->dimensions.items[0]));
	for (size_t lane = 0; lane < chart->owner_lanes; lane++, name.size = 0) {
		for (size_t i = 0; i < chart->dimensions.count; i++) {
			buffer__add_string(&name, i ? " " : "");
			breakdown_row__add_label(&chart->owners.rows.items[lane],
						 chart->report->query, chart->dimensions.items[i],
						 &name);
		}
		print_lane(chart, buffer__string(&name), timeline, lane, peak, page);
	}
	buffer__format(&name, "%s more",
		       units_count(chart->owners.rows.count - chart->owner_lanes).text);
	if (chart->owners.rows.count > chart->owner_lanes)
		print_lane(chart, buffer__string(&name), timeline, chart->owner_lanes + 1, peak,
			   page);
}

static const struct function *function_of_lane(const struct chart *chart, uint32_t lane)
{
	return functions__get(chart->report->query->functions,
			      chart->spikes.functions.rows.items[lane].function);
}

/*
 * As --time takes it, to the millisecond and rounded outwards. It goes by the clock where the
 * start is not fixed: --since moves that, and so does a daemon that deletes its oldest file.
 */
static char *time_range_of(const struct query *query, const struct spike *spike)
{
	const struct profile *profile = query->profile;
	const bool by_clock = query->period.since || profile->file_count > 1;
	const uint64_t origin = profile->start - (by_clock ? profile->start_unix_ns : 0);
	const uint64_t from = (spike->start - origin) / MILLISECOND;
	const uint64_t to = (spike->end - origin) / MILLISECOND + 1;

	return string_format(by_clock ? "@%.3f..@%.3f" : "%.3fs..%.3fs", (double)from / 1000,
			     (double)to / 1000);
}

static void print_spikes(const struct chart *chart, struct page *page)
{
	const struct query *query = chart->report->query;

	if (!chart->spikes.count) {
		page__line(page, STYLE_FAINT,
			   "No function was far busier at one time than at others.");
		return;
	}
	page__line(page, STYLE_HEADING, "Spikes");
	for (size_t i = 0; i < chart->spikes.count; i++) {
		const struct spike *spike = &chart->spikes.items[i];
		const struct profile_context *context =
			&query->profile->contexts.items[spike->context];
		AUTO_FREE char *range = time_range_of(query, spike);

		page__add(page, STYLE_NOTICE, "--time %s", range);
		page__line(page, STYLE_PLAIN, "  %s in %s, thread %s %s",
			   unit_text(query->measure.unit, spike->value).text,
			   function_of_lane(chart, spike->lane)->name, id_text(context->tid).text,
			   context->comm);
		page__pad(page, 4);
		if (query->by_clock)
			page__add(page, STYLE_FAINT, "at %s: ",
				  time_of_day_text(query__unix_ns(query, spike->start), 3).text);
		else if (*range == '@')
			page__add(page, STYLE_FAINT, "at %.3fs: ",
				  (double)(spike->start - query->profile->start) / SECOND);
		chain_print_stack(query->functions, spike->stack, 1, page);
	}
}

static char *tick_text(const struct query *query, uint64_t time, uint64_t slot_ns)
{
	if (!query->by_clock)
		return string_format("%.7gs", (double)(time - query->profile->start) / SECOND);
	if (query->end - query->start > 24 * 3600 * SECOND)
		return string_format("%.11s", clock_time_text(query__unix_ns(query, time)).text +
						      strlen("2025-"));
	return string_copy(
		time_of_day_text(query__unix_ns(query, time), slot_ns < SECOND / 2 ? 3 : 0).text);
}

void print_time_axis(const struct query *query, uint64_t slot_ns, size_t slot_count,
		     struct page *page)
{
	const size_t origin = page->column;

	for (size_t slot = 0; slot < slot_count; slot += TICK_SPACING) {
		AUTO_FREE char *tick = tick_text(query, query->start + slot * slot_ns, slot_ns);

		if ((slot && page->column >= origin + slot) ||
		    origin + slot + strlen(tick) > page->limit)
			continue;
		page__pad(page, origin + slot);
		page__add(page, STYLE_FAINT, "%s", tick);
	}
	page__end_line(page);
}

int timeline_print(const struct report *report, struct page *page)
{
	AUTO(chart__free) struct chart chart = { 0 };
	const int error = chart__build(
		&chart, report, MIN(page->width - name_width(page) - AMOUNT_WIDTH, MOST_COLUMNS));

	if (error)
		return error;
	if (report->query->by_clock)
		page__line(page, STYLE_FAINT, "From %s.",
			   clock_time_text(query__start_unix_ns(report->query)).text);
	page__add(page, STYLE_FAINT, "%s a column", units_duration(chart.timeline.slot_ns).text);
	page__pad(page, name_width(page));
	print_time_axis(report->query, chart.timeline.slot_ns, chart.timeline.slot_count, page);
	print_lane(&chart, "all", &chart.timeline, chart.owner_lanes, 0, page);
	print_owner_lanes(&chart, page);
	page__line(page, STYLE_HEADING,
		   "By function, with its callees; each row has its own scale");
	vector_for_each(lane, &chart.function_lanes)
		print_lane(&chart, function_of_lane(&chart, *lane)->name, &chart.spikes.timeline,
			   *lane, 0, page);
	page__end_line(page);
	print_spikes(&chart, page);
	return 0;
}

static void add_lane_json(const struct chart *chart, const struct time_slots *timeline, size_t lane,
			  struct json *json)
{
	AUTO_FREE uint64_t *columns = read_lane(chart, timeline, lane);

	json__counts(json, unit_suffixed(chart->report->query->measure.unit, "over_time").text,
		     columns, chart->timeline.slot_count);
}

static void add_spike_json(const struct chart *chart, const struct spike *spike, struct json *json)
{
	const struct query *query = chart->report->query;
	AUTO_FREE char *range = time_range_of(query, spike);

	json__begin_object(json, NULL);
	json__string(json, "time", range);
	json__count(json, "from_ns", spike->start - query->profile->start);
	json__count(json, "to_ns", spike->end - query->profile->start);
	json__function(json, function_of_lane(chart, spike->lane));
	json__value(json, "total", query->measure.unit, spike->value);
	json__thread(json, &query->profile->contexts.items[spike->context]);
	json__stack(json, "stack", query, spike->stack);
	json__end_object(json);
}

int timeline_add_json(const struct report *report, struct json *json)
{
	AUTO(chart__free) struct chart chart = { 0 };
	const int error = chart__build(&chart, report, JSON_COLUMNS);

	if (error)
		return error;
	json__count(json, "slot_ns", chart.timeline.slot_ns);
	add_lane_json(&chart, &chart.timeline, chart.owner_lanes, json);
	json__begin_array(json, "lanes");
	for (size_t lane = 0; lane < chart.owner_lanes; lane++) {
		json__begin_object(json, NULL);
		add_row_owner_json(report->query, &chart.owners.rows.items[lane], &chart.dimensions,
				   json);
		add_lane_json(&chart, &chart.timeline, lane, json);
		json__end_object(json);
	}
	json__end_array(json);
	json__begin_array(json, "functions");
	vector_for_each(lane, &chart.function_lanes) {
		json__begin_object(json, NULL);
		json__function(json, function_of_lane(&chart, *lane));
		add_lane_json(&chart, &chart.spikes.timeline, *lane, json);
		json__end_object(json);
	}
	json__end_array(json);
	json__begin_array(json, "spikes");
	for (size_t i = 0; i < chart.spikes.count; i++)
		add_spike_json(&chart, &chart.spikes.items[i], json);
	json__end_array(json);
	return 0;
}
