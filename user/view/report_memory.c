/* The overview's part for --memory: what is held over time, who holds it, and who allocates. */
#include <inttypes.h>

#include "base/clock.h"
#include "query/holdings.h"
#include "view/chain.h"
#include "view/json_parts.h"
#include "view/report_parts.h"

enum {
	MOST_SITES = 10,
	LEAST_SITES = 3,
	OTHER_LINES = 4, /* Two headings, the space between them, and the peak's line. */
};

bool is_of_memory(const struct query *query)
{
	return allocated_event_of(query->profile) && held_event_of(query->profile) &&
	       is_memory_event(query->profile, query->measure.event);
}

static int gather_side(const struct report *report, uint32_t event, struct memory_side *side)
{
	AUTO(tally__free) struct tally other = { .keys = TALLY_STACK };
	const bool is_shown = event == report->query->measure.event;
	struct query query = *report->query;

	query.measure = measure_of_event(query.profile, event);
	const int error = is_shown ? 0 : tally__add_query(&other, &query);
	const struct tally *stacks = is_shown ? &report->stacks : &other;

	allocation_sites__find(&side->sites, &query, stacks);
	side->total = stacks->total.value;
	return error;
}

int memory_overview__gather(struct memory_overview *memory, const struct report *report)
{
	const struct profile *profile = report->query->profile;

	return held_levels__take(&memory->levels, report->query, report->activity.slot_ns)
		       ?: gather_side(report, held_event_of(profile), &memory->held)
		       ?: gather_side(report, allocated_event_of(profile), &memory->allocated);
}

void memory_overview__free(struct memory_overview *memory)
{
	held_levels__free(&memory->levels);
	allocation_sites__free(&memory->held.sites);
	allocation_sites__free(&memory->allocated.sites);
}

void print_held_over_time(const struct report *report, struct page *page)
{
	const struct held_levels *levels = &report->memory.levels;

	page__add(page, STYLE_HEADING, "Held");
	page__pad(page, LABEL_WIDTH);
	page__add_sparkline(page, levels->slots.values, levels->slots.slot_count, levels->peak);
	page__line(page, STYLE_FAINT, " peak %s", units_size(levels->peak).text);
	page__pad(page, LABEL_WIDTH);
	print_time_axis(report->query, levels->slots.slot_ns, levels->slots.slot_count, page);
}

static void print_sites(const struct report *report, const char *title,
			const struct memory_side *side, size_t rows, struct page *page)
{
	call_chain chain = { 0 };

	page__line(page, STYLE_HEADING, "%s: %s", title, units_size(side->total).text);
	for (size_t row = 0; row < MIN(rows, side->sites.count); row++) {
		const struct allocation_site *site = &side->sites.items[row];

		chain.count = 0;
		for (size_t i = site->functions.count; i-- > 0;) {
			const struct function *function =
				functions__get(report->query->functions, site->functions.items[i]);

			if (chain.count || !i || !is_start_up(function))
				vector_push(&chain, chain_link_of(function));
		}
		page__add(page, STYLE_PLAIN, "%5s  %9s  ",
			  units_share(site->amount.value, side->total).text,
			  units_size(site->amount.value).text);
		chain_add(&chain, 0, page);
		page__end_line(page);
	}
	vector_free(&chain);
}

void print_memory_sites(const struct report *report, size_t room, struct page *page)
{
	const struct memory_overview *memory = &report->memory;
	const struct filter *filter = report->query->filter;
	const size_t fitting = (room - MIN(room, OTHER_LINES + 1)) / 2;
	const size_t rows = report->options->rows ?: MAX(MIN(fitting, MOST_SITES), LEAST_SITES);
	const uint64_t peak_ms = memory->levels.peak_ns / MILLISECOND;

	print_sites(report,
		    filter->from ? "Allocated in this time, and still held at its end"
				 : "Still held at the end",
		    &memory->held, rows, page);
	page__end_line(page);
	print_sites(report, "Allocated", &memory->allocated, rows, page);
	if (filter->to || memory->levels.peak - memory->levels.peak / 10 <= memory->held.total)
		return;
	page__end_line(page);
	page__line(page, STYLE_FAINT,
		   "--time ..%" PRIu64 ".%03" PRIu64 "s shows what was held at the peak.",
		   peak_ms / 1000, peak_ms % 1000);
}

static void add_side_json(const struct report *report, const char *name,
			  const struct memory_side *side, size_t rows, struct json *json)
{
	json__begin_object(json, name);
	json__value(json, "total", UNIT_BYTES, side->total);
	json__begin_array(json, "sites");
	for (size_t row = 0; row < MIN(rows, side->sites.count); row++) {
		const struct allocation_site *site = &side->sites.items[row];

		json__begin_object(json, NULL);
		json__value(json, "total", UNIT_BYTES, site->amount.value);
		json__begin_array(json, "stack");
		vector_for_each(id, &site->functions)
			json__string(json, NULL,
				     functions__get(report->query->functions, *id)->name);
		json__end_array(json);
		json__end_object(json);
	}
	json__end_array(json);
	json__end_object(json);
}

void add_memory_json(const struct report *report, size_t rows, struct json *json)
{
	const struct held_levels *levels = &report->memory.levels;

	json__begin_object(json, "memory");
	json__counts(json, "held_over_time_bytes", levels->slots.values, levels->slots.slot_count);
	json__value(json, "peak", UNIT_BYTES, levels->peak);
	json__count(json, "peak_at_ns", levels->peak_ns);
	add_side_json(report, HELD_EVENT, &report->memory.held, rows, json);
	add_side_json(report, ALLOCATED_EVENT, &report->memory.allocated, rows, json);
	json__end_object(json);
}
