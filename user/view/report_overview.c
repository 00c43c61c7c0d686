/* The one screen that `report` prints by default. */
#include "query/words.h"
#include "view/chain.h"
#include "view/json_parts.h"
#include "view/report_parts.h"

enum {
	SCREEN_LINES = 40,
	MOST_FUNCTIONS = 15,
	MOST_PATH_LINES = 8,
	WALL_FUNCTIONS = 8,
	LEAST_BODY_LINES = 13,
	SLIGHT_SHARE = 50,
};

typedef VECTOR(const struct call_node *) node_path;

static void begin_labelled_line(struct page *page, const char *label)
{
	page__add(page, STYLE_HEADING, "%s", label);
	page__pad(page, LABEL_WIDTH);
}

static void print_title(const struct report *report, struct page *page)
{
	const struct profile *profile = report->query->profile;
	AUTO_FREE char *origin =
		string_format("  on %s, %s", profile->recording.host,
			      clock_time_text(query__start_unix_ns(report->query)).text);
	const size_t room = page->width - MIN(text_width(origin), page->width / 2);

	page__add_fitted(page, STYLE_HEADING, profile->recording.target, room);
	page__line(page, STYLE_FAINT, "%s", origin);
	print_amounts(report, page);
}

/* As many of the largest shares as fit on the line. */
static void print_shares(const struct report *report, const char *label, enum dimension dimension,
			 struct page *page)
{
	const struct dimensions dimensions = one_dimension(dimension);
	AUTO(breakdown__free) struct breakdown breakdown = { 0 };
	AUTO(buffer__free) struct buffer name = { 0 };

	breakdown__build(&breakdown, report->query, &report->contexts, &dimensions);
	begin_labelled_line(page, label);
	for (size_t i = 0; i < breakdown.rows.count; i++) {
		const struct breakdown_row *row = &breakdown.rows.items[i];

		name.size = 0;
		breakdown_row__add_label(row, report->query, dimension, &name);
		AUTO_FREE char *item = string_format(
			"%s%s %s", i ? ", " : "",
			dimension == BY_EXE ? path_base(buffer__string(&name))
					    : buffer__string(&name),
			units_share(row->self.value, report->stacks.total.value).text);

		if (i && page->column + text_width(item) + strlen(", 100 more") > page->width) {
			page__add(page, STYLE_FAINT, ", %zu more", breakdown.rows.count - i);
			break;
		}
		page__add(page, STYLE_PLAIN, "%s", item);
	}
	page__end_line(page);
}

static void print_who_ran(const struct report *report, struct page *page)
{
	const struct sample_stats *stats = &report->stats;

	print_shares(report, "Programs", BY_EXE, page);
	if (stats->threads > stats->processes)
		print_shares(report, "Threads",
			     stats->threads > 4 * stats->processes ? BY_COMM : BY_THREAD, page);
	if (stats->containers)
		print_shares(report, "Where", BY_CONTAINER, page);
}

static void print_activities(const struct report *report, struct page *page)
{
	const uint64_t *ns = report->stats.activity_ns;
	const char *separator = "";

	begin_labelled_line(page, "Spent");
	for (unsigned i = 0; i < ACTIVITY_COUNT; i++) {
		const unsigned activity = (i + ACTIVITY_RUNNING) % ACTIVITY_COUNT;

		if (!ns[activity])
			continue;
		page__add(page, STYLE_PLAIN, "%s%s %s", separator, activity_key(activity),
			  units_duration(ns[activity]).text);
		separator = ", ";
	}
	page__end_line(page);
}

static void print_sparkline(const struct report *report, struct page *page)
{
	const struct time_slots *activity = &report->activity;
	const struct measure *measure = &report->query->measure;
	const bool is_time = measure->unit == UNIT_NANOSECONDS,
		   is_cpu = !measure__has_waits(measure);
	uint64_t peak = 0;

	for (size_t slot = 0; slot < activity->slot_count; slot++)
		peak = MAX(peak, activity->values[slot]);
	begin_labelled_line(page, !is_time ? "When" : is_cpu ? "CPU" : "Not idle");
	page__add_sparkline(page, activity->values, activity->slot_count, peak);
	if (!is_time)
		page__line(page, STYLE_FAINT, " peak %s",
			   unit_rate(measure->unit, peak, activity->slot_ns).text);
	else
		page__line(page, STYLE_FAINT, " peak %.1f %s",
			   (double)peak / (double)activity->slot_ns, is_cpu ? "cores" : "threads");
	page__pad(page, LABEL_WIDTH);
	print_time_axis(report->query, activity->slot_ns, activity->slot_count, page);
}

/* Follows the largest callee while it outweighs its caller's own time and is not too slight. */
static void find_hottest_path(const struct call_tree *tree, node_path *path)
{
	const struct call_node *nodes = tree->nodes.items;

	const uint64_t slight = nodes[nodes->first_child].total.value / SLIGHT_SHARE;

	for (const struct call_node *node = nodes; node->first_child;) {
		if (nodes[node->first_child].total.value < MAX(node->self.value, slight))
			break;
		node = &nodes[node->first_child];
		vector_push(path, node);
	}
}

/* A line of the path goes on until the share has fallen below `kept` times that at its start. */
static size_t end_of_line(const node_path *path, size_t first, double kept)
{
	size_t end = first + 1;

	while (end < path->count && (double)path->items[end]->total.value >=
					    kept * (double)path->items[first]->total.value)
		end++;
	return end;
}

static size_t path_height(const node_path *path, double kept)
{
	size_t height = 0;

	for (size_t first = 0; first < path->count; first = end_of_line(path, first, kept))
		height++;
	return height;
}

static void print_hottest_path(const struct report *report, const node_path *path, double kept,
			       struct page *page)
{
	call_chain chain = { 0 };

	page__line(page, STYLE_HEADING, "Hottest path");
	for (size_t first = 0, end; first < path->count; first = end) {
		end = end_of_line(path, first, kept);
		chain.count = 0;
		for (size_t i = first; i < end; i++) {
			const struct function *function =
				functions__get(report->query->functions, path->items[i]->label);

			if (chain.count || i + 1 == end || !is_start_up(function))
				vector_push(&chain, chain_link_of(function));
		}
		page__add(page, STYLE_PLAIN, "%5s  ",
			  units_share(path->items[end - 1]->total.value, report->stacks.total.value)
				  .text);
		chain_add(&chain, 1, page);
		page__end_line(page);
	}
	vector_free(&chain);
}

static void print_hot_code(const struct report *report, size_t room, struct page *page)
{
	AUTO(call_tree__free) struct call_tree tree = { 0 };
	node_path path = { 0 };
	double kept = 0.9;

	call_tree__build_trunk(&tree, report->query, &report->stacks, SLIGHT_SHARE);
	find_hottest_path(&tree, &path);
	while (path_height(&path, kept) > MOST_PATH_LINES)
		kept *= 0.9;
	const size_t other_lines = path_height(&path, kept) + 3;

	print_hottest_functions(
		report, report->options->rows ?: MIN(room - other_lines, MOST_FUNCTIONS), page);
	page__end_line(page);
	print_hottest_path(report, &path, kept, page);
	vector_free(&path);
}

static void print_body(const struct report *report, size_t room, struct page *page)
{
	const size_t rows = report->options->rows, last_line = page->line_count + room;

	if (is_of_memory(report->query)) {
		print_memory_sites(report, room, page);
		return;
	}
	if (report->query->measure.kind == MEASURE_EVENT) {
		print_hot_code(report, room, page);
		return;
	}
	if (report->query->measure.kind == MEASURE_WALL && report->stacks.cells.count) {
		print_hottest_functions(report, rows ?: WALL_FUNCTIONS, page);
		page__end_line(page);
	}
	print_waits(report, rows ?: ALL_ROWS, rows ? SIZE_MAX : last_line - page->line_count, page);
}

static const char *next_steps(const struct query *query)
{
	if (is_of_memory(query))
		return "More: --event held or allocated, with --by function, --callers F or --tree";
	if (query->measure.kind != MEASURE_EVENT)
		return "More: --show-idle, --tree, --timeline, --by thread, `bpfthr threads`";
	if (query->profile->wait_count && query->measure.is_cpu)
		return "More: --off-cpu, --wall, --callers F, --lines F, --tree, --timeline";
	return "More: --callers F, --lines F, --tree, --timeline, --by process, --fold libraries";
}

int overview_print(const struct report *report, struct page *page)
{
	const size_t advice_lines = MIN(advice__height(&report->advice, page), MOST_ADVICE_LINES);

	print_title(report, page);
	if (report->stacks.cells.count) {
		page__end_line(page);
		print_who_ran(report, page);
		if (report->query->measure.kind != MEASURE_EVENT)
			print_activities(report, page);
		if (!is_of_memory(report->query))
			print_sparkline(report, page);
	}
	if (report->memory.levels.peak)
		print_held_over_time(report, page);
	if (!report->stacks.cells.count && !report->memory.allocated.total &&
	    !report->waits.sites.count) {
		advice__print(&report->advice, page, MOST_ADVICE_LINES);
		if (report->query->profile->wait_count && report->query->measure.is_cpu)
			page__prose(page, STYLE_NOTICE,
				    "Its threads only waited. Add --off-cpu to see for what.");
		return 0;
	}
	page__end_line(page);
	/* The names of very many events may have filled the screen already. */
	const size_t used =
		MIN(page->line_count + advice_lines + 2, SCREEN_LINES - LEAST_BODY_LINES);

	print_body(report, SCREEN_LINES - used, page);
	page__end_line(page);
	advice__print(&report->advice, page, MOST_ADVICE_LINES);
	page__line(page, STYLE_FAINT, "%s", next_steps(report->query));
	return 0;
}

static void add_path_json(const struct report *report, struct json *json)
{
	AUTO(call_tree__free) struct call_tree tree = { 0 };
	node_path path = { 0 };

	call_tree__build_trunk(&tree, report->query, &report->stacks, SLIGHT_SHARE);
	find_hottest_path(&tree, &path);
	json__begin_array(json, "hottest_path");
	vector_for_each(node, &path) {
		json__begin_object(json, NULL);
		json__function(json, functions__get(report->query->functions, (*node)->label));
		json__value(json, "total", report->query->measure.unit, (*node)->total.value);
		json__end_object(json);
	}
	json__end_array(json);
	vector_free(&path);
}

int overview_add_json(const struct report *report, struct json *json)
{
	const struct dimensions by_exe = one_dimension(BY_EXE),
				by_function = one_dimension(BY_FUNCTION);
	const size_t rows = report->options->rows ?: ALL_ROWS;

	json__count(json, "slot_ns", report->activity.slot_ns);
	json__counts(json, unit_suffixed(report->query->measure.unit, "over_time").text,
		     report->activity.values, report->activity.slot_count);
	add_breakdown_json(report, &by_exe, "programs", rows, json);
	add_breakdown_json(report, &by_function, "functions", rows, json);
	add_path_json(report, json);
	if (is_of_memory(report->query))
		add_memory_json(report, rows, json);
	if (report->query->measure.kind != MEASURE_EVENT)
		add_waits_json(report, rows, json);
	return 0;
}
