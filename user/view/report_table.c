/* `report --by`, and the overview's table of functions. */
#include "query/words.h"
#include "view/grid.h"
#include "view/json_parts.h"
#include "view/report_parts.h"

enum {
	USUAL_ROWS = 30
};

struct table_layout {
	const struct report *report;
	const struct dimensions *dimensions;
	bool activities[ACTIVITY_COUNT]; /* Those that have a column. */
	bool total, kernel, runnable, function, module, container_details, inner_pid;
};

static struct table_layout layout_for(const struct report *report,
				      const struct dimensions *dimensions)
{
	const bool has_code = dimensions__have_code(dimensions);
	const bool by_wait = dimensions__have(dimensions, BY_WAIT);
	struct table_layout layout = {
		.report = report,
		.dimensions = dimensions,
		.total = has_code,
		.runnable = has_code && !by_wait && report->stacks.total.runnable_ns,
		.module = dimensions__have(dimensions, BY_FUNCTION) &&
			  !dimensions__have(dimensions, BY_MODULE),
		.function = dimensions__have(dimensions, BY_LINE) &&
			    !dimensions__have(dimensions, BY_FUNCTION),
		.container_details = dimensions->count == 1 &&
				     dimensions->items[0] == BY_CONTAINER &&
				     report->stats.containers,
		.inner_pid = dimensions__have(dimensions, BY_PROCESS) && report->stats.containers,
	};

	for (unsigned activity = 0;
	     report->query->measure.kind != MEASURE_EVENT && activity < ACTIVITY_COUNT; activity++)
		layout.activities[activity] = report->stats.activity_ns[activity] && !by_wait &&
					      (!has_code || activity == ACTIVITY_RUNNING);
	return layout;
}

static void add_columns(const struct table_layout *layout, struct grid *grid)
{
	grid__add_column(grid, COLUMN_NUMBER, layout->total ? "self" : "share");
	if (layout->kernel)
		grid__add_column(grid, COLUMN_NUMBER, "+kernel");
	if (layout->total)
		grid__add_column(grid, COLUMN_NUMBER, "total");
	grid__add_column(grid, COLUMN_NUMBER,
			 measure__column_title(&layout->report->query->measure));
	for (unsigned activity = 0; activity < ACTIVITY_COUNT; activity++)
		if (layout->activities[activity])
			grid__add_column(grid, COLUMN_NUMBER, activity_key(activity));
	if (layout->runnable)
		grid__add_column(grid, COLUMN_NUMBER, activity_key(WAIT_RUNNABLE));
	for (size_t i = 0; i < layout->dimensions->count; i++)
		grid__add_column(grid, COLUMN_TEXT, dimension_key(layout->dimensions->items[i]));
	if (layout->function)
		grid__add_column(grid, COLUMN_TEXT, "function");
	if (layout->module)
		grid__add_column(grid, COLUMN_DETAIL, "module");
	if (layout->inner_pid)
		grid__add_column(grid, COLUMN_DETAIL, "in container");
	if (layout->container_details) {
		grid__add_column(grid, COLUMN_DETAIL, "id");
		grid__add_column(grid, COLUMN_DETAIL, "image");
	}
}

static void add_details(const struct table_layout *layout, const struct breakdown_row *row,
			struct grid *grid)
{
	const struct query *query = layout->report->query;
	const struct profile_context *context = &query->profile->contexts.items[row->context];
	const struct profile_cgroup *cgroup = &query->profile->cgroups.items[context->cgroup];

	if (layout->function)
		grid__add(grid, functions__get(query->functions, row->function)->bare_name);
	if (layout->module)
		grid__add(grid, functions__get(query->functions, row->function)->short_module);
	if (layout->inner_pid) {
		AUTO_FREE char *inside = string_format(
			"pid %s in %s", id_text(inner_pid_of(query->profile, context)).text,
			container_title(cgroup) ?: "");

		grid__add(grid, container_title(cgroup) ? inside : "");
	}
	if (layout->container_details) {
		AUTO_FREE char *id = string_format("%.12s", cgroup->container_id);

		grid__add(grid, id);
		grid__add(grid, cgroup->image);
	}
}

/* What the kernel did for the row's code. */
static uint64_t kernel_value_of(const struct breakdown_row *row)
{
	return row->with_kernel - MIN(row->self.value, row->with_kernel);
}

static void add_row(const struct table_layout *layout, const struct breakdown_row *row,
		    struct grid *grid)
{
	const struct report *report = layout->report;
	const struct amount *ranked = report->options->by_total ? &row->total : &row->self;
	const uint64_t whole = report->stacks.total.value;
	const uint64_t in_kernel = layout->kernel ? kernel_value_of(row) : 0;

	grid__add(grid, units_share(row->self.value, whole).text);
	if (layout->kernel)
		grid__add(grid, in_kernel ? units_share(in_kernel, whole).text : "");
	if (layout->total)
		grid__add(grid, units_share(row->total.value, whole).text);
	grid__add(grid, unit_cell(report->query->measure.unit,
				  ranked->value + (report->options->by_total ? 0 : in_kernel))
				.text);
	for (unsigned activity = 0; activity < ACTIVITY_COUNT; activity++)
		if (layout->activities[activity])
			grid__add(grid, row->self_by_activity[activity]
						? unit_cell(report->query->measure.unit,
							    row->self_by_activity[activity])
							  .text
						: "");
	if (layout->runnable)
		grid__add(grid,
			  ranked->runnable_ns
				  ? unit_cell(report->query->measure.unit, ranked->runnable_ns).text
				  : "");
	for (size_t i = 0; i < layout->dimensions->count; i++) {
		AUTO(buffer__free) struct buffer label = { 0 };

		breakdown_row__add_label(row, report->query, layout->dimensions->items[i], &label);
		grid__add(grid, buffer__string(&label));
	}
	add_details(layout, row, grid);
}

static void build_sorted(const struct report *report, const struct dimensions *dimensions,
			 struct breakdown *breakdown)
{
	breakdown__build(breakdown, report->query,
			 dimensions__have_code(dimensions) ? &report->stacks : &report->contexts,
			 dimensions);
	if (report->options->by_total)
		breakdown__sort_by_total(breakdown);
}

static void print_rows(const struct table_layout *layout, const struct breakdown *breakdown,
		       size_t rows, struct page *page)
{
	AUTO(grid__free) struct grid grid = { 0 };

	add_columns(layout, &grid);
	for (size_t i = 0; i < MIN(rows, breakdown->rows.count); i++)
		add_row(layout, &breakdown->rows.items[i], &grid);
	grid__print(&grid, page);
}

/* Takes the functions that the kernel ran for user code out of the rows, and lists the hottest. */
static void take_kernel_rows(const struct report *report, struct breakdown *breakdown, size_t room,
			     struct buffer *list)
{
	size_t kept = 0;
	bool is_full = false;

	vector_for_each(row, &breakdown->rows) {
		const struct function *function =
			functions__get(report->query->functions, row->function);

		if (!function->kernel || row->with_kernel) {
			breakdown->rows.items[kept++] = *row;
			continue;
		}
		if (is_full || !row->self.value)
			continue;
		AUTO_FREE char *item = string_format(
			"%s%s %s", list->size ? ", " : "", function->name,
			units_share(row->self.value, report->stacks.total.value).text);

		is_full = list->size && list->size + strlen(item) > room;
		buffer__add_string(list, is_full ? "" : item);
	}
	breakdown->rows.count = kept;
}

void print_hottest_functions(const struct report *report, size_t rows, struct page *page)
{
	static const char label[] = "In the kernel: ";
	const struct dimensions by_function = one_dimension(BY_FUNCTION);
	struct table_layout layout = layout_for(report, &by_function);
	AUTO(breakdown__free) struct breakdown breakdown = { 0 };
	AUTO(buffer__free) struct buffer kernel = { 0 };

	breakdown__build(&breakdown, report->query, &report->stacks, &by_function);
	take_kernel_rows(report, &breakdown, page->width - MIN(strlen(label), page->width),
			 &kernel);
	if (report->options->by_total)
		breakdown__sort_by_total(&breakdown);
	else
		breakdown__sort_by_self_with_kernel(&breakdown);
	rows -= kernel.size && !report->options->rows;
	for (size_t i = 0; i < MIN(rows, breakdown.rows.count); i++)
		layout.kernel |= kernel_value_of(&breakdown.rows.items[i]) != 0;
	print_rows(&layout, &breakdown, rows, page);
	if (!kernel.size)
		return;
	page__add(page, STYLE_FAINT, "%s", label);
	page__line(page, STYLE_PLAIN, "%s", buffer__string(&kernel));
}

int table_print(const struct report *report, struct page *page)
{
	const size_t rows = report->options->rows ?: USUAL_ROWS;
	const struct table_layout layout = layout_for(report, &report->options->dimensions);
	AUTO(breakdown__free) struct breakdown breakdown = { 0 };

	build_sorted(report, layout.dimensions, &breakdown);
	print_rows(&layout, &breakdown, rows, page);
	if (breakdown.rows.count > rows)
		page__line(page, STYLE_FAINT, "%s more; -n 0 shows all",
			   units_count(breakdown.rows.count - rows).text);
	return 0;
}

void add_row_owner_json(const struct query *query, const struct breakdown_row *row,
			const struct dimensions *dimensions, struct json *json)
{
	const struct profile *profile = query->profile;
	const struct profile_context *context = &profile->contexts.items[row->context];
	const struct profile_cgroup *cgroup = &profile->cgroups.items[context->cgroup];
	const bool by_thread = dimensions__have(dimensions, BY_THREAD),
		   by_process = dimensions__have(dimensions, BY_PROCESS);

	if (by_thread || by_process) {
		json__integer(json, "pid", context->pid);
		json__integer(json, "inner_pid", inner_pid_of(profile, context));
	}
	if (by_thread)
		json__integer(json, "tid", context->tid);
	if (by_thread || dimensions__have(dimensions, BY_COMM))
		json__string(json, "comm", context->comm);
	if (by_process || dimensions__have(dimensions, BY_EXE))
		json__known_string(json, "exe", profile->programs.items[context->program].exe);
	if (by_process) {
		AUTO_FREE char *command =
			program_command_line(&profile->programs.items[context->program]);

		json__known_string(json, "command", command);
	}
	if (dimensions__have(dimensions, BY_CGROUP))
		json__known_string(json, "cgroup", cgroup->path);
	if (dimensions__have(dimensions, BY_CONTAINER)) {
		json__container(json, cgroup);
		json__known_string(json, "unit", cgroup->unit);
	}
	if (dimensions__have(dimensions, BY_WAIT))
		json__string(json, "wait", activity_key(row->activity));
}

static void add_row_code_json(const struct query *query, const struct breakdown_row *row,
			      const struct dimensions *dimensions, struct json *json)
{
	const struct function *function = functions__get(query->functions, row->function);
	const bool by_line = dimensions__have(dimensions, BY_LINE),
		   by_file = dimensions__have(dimensions, BY_FILE);

	if (by_line || by_file)
		json__known_string(json, "file", row->file);
	if (by_line)
		json__known_count(json, "line", row->line);
	if (by_line || dimensions__have(dimensions, BY_FUNCTION)) {
		json__function(json, function);
		return;
	}
	if (by_file || dimensions__have(dimensions, BY_MODULE))
		json__known_string(json, "module", function->module);
	if (dimensions__have(dimensions, BY_LANGUAGE)) {
		json__bool(json, "kernel", function->kernel);
		json__string(json, "language", function->language);
	}
}

void add_breakdown_json(const struct report *report, const struct dimensions *dimensions,
			const char *key, size_t rows, struct json *json)
{
	AUTO(breakdown__free) struct breakdown breakdown = { 0 };

	build_sorted(report, dimensions, &breakdown);
	json__begin_array(json, key);
	for (size_t i = 0; i < MIN(rows, breakdown.rows.count); i++) {
		const struct breakdown_row *row = &breakdown.rows.items[i];

		json__begin_object(json, NULL);
		add_row_owner_json(report->query, row, dimensions, json);
		add_row_code_json(report->query, row, dimensions, json);
		json__self_and_total(json, report->query->measure.unit, row->self, row->total);
		if (report->query->measure.kind != MEASURE_EVENT)
			json__activities(json, "activity_ns", row->self_by_activity);
		json__end_object(json);
	}
	json__end_array(json);
}

int table_add_json(const struct report *report, struct json *json)
{
	add_breakdown_json(report, &report->options->dimensions, "rows",
			   report->options->rows ?: ALL_ROWS, json);
	return 0;
}
