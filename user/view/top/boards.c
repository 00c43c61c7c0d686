#include "view/top/boards.h"

#include "query/words.h"
#include "view/grid.h"

static int compare_rows(const void *left_row, const void *right_row, void *closure)
{
	const struct board_row *left = *(struct board_row *const *)left_row,
			       *right = *(struct board_row *const *)right_row;
	const struct board_view *view = closure;
	const int by_now = COMPARE(lately(right->self), lately(left->self));
	const int by_self = COMPARE(so_far(right->self), so_far(left->self));
	const int by_total = COMPARE(so_far(right->total), so_far(left->total));
	const int first[] = { [RANK_NOW] = by_now,
			      [RANK_SELF] = by_self,
			      [RANK_TOTAL] = by_total,
			      [RANK_NAME] = view->ranking == RANK_NAME
						    ? strcmp(left->name, right->name)
						    : 0 };

	return first[view->ranking] ?: by_self ?: by_total ?: COMPARE(left->life, right->life)
		?: COMPARE(right->id, left->id) ?: COMPARE(left->key, right->key);
}

static bool is_listed(const struct board_view *view, const struct board_row *row)
{
	if (row->board != view->board || row->callee != view->callee ||
	    (row->life == LIFE_NONE && !so_far(row->total)))
		return false;
	return !view->filter || strcasestr(row->name, view->filter) ||
	       strcasestr(row->detail, view->filter) ||
	       (row->id && strcmp(id_text(row->id).text, view->filter) == 0);
}

void board__rank(const struct board_view *view, ranked_rows *rows)
{
	rows->count = 0;
	table_for_each(entry, &view->totals->rows)
		if (is_listed(view, table_entry__pointer(entry)))
			vector_push(rows, table_entry__pointer(entry));
	if (rows->count)
		qsort_r(rows->items, rows->count, sizeof(struct board_row *), compare_rows,
			(void *)view);
}

static const struct {
	const char *id, *name, *detail;
} titles[BOARD_COUNT] = {
	[BOARD_FUNCTIONS] = { NULL, "function", "module" },
	[BOARD_THREADS] = { "tid", "thread", "process" },
	[BOARD_PROCESSES] = { "pid", "process", "command" },
	[BOARD_CONTAINERS] = { NULL, "container", "image" },
	[BOARD_CALLERS] = { NULL, "caller", "module" },
};

static void add_row(const struct board_view *view, const struct live_state *state,
		    const struct board_row *row, struct grid *grid)
{
	const uint64_t whole = so_far(view->totals->whole);
	const uint64_t *self = row->self;
	const enum unit unit = view->totals->measure.unit;
	AUTO_FREE char *now =
		unit != UNIT_NANOSECONDS
			? string_copy(unit_rate(unit, lately(self), state->recent_ns).text)
			: string_format("%.1f%%", 100 * (double)lately(self) /
							  (double)MAX(state->recent_ns, 1));
	AUTO_FREE char *name =
		string_format("%s%s", row->name, row->life == LIFE_EXITED ? " (exited)" : "");

	if (!state->ended)
		grid__add(grid, lately(self) ? now : "");
	grid__add(grid, units_share(so_far(self), whole).text);
	if (view->board == BOARD_FUNCTIONS)
		grid__add(grid, units_share(so_far(row->total), whole).text);
	grid__add(grid, unit_cell(unit, so_far(self)).text);
	if (titles[view->board].id)
		grid__add(grid, row->id ? id_text(row->id).text : "");
	grid__add(grid, name);
	grid__add(grid, row->detail);
}

void board__print(const struct board_view *view, const struct live_state *state,
		  const struct board_row *const *rows, size_t count, struct page *page)
{
	AUTO_FREE char *values =
		string_format("%7s", measure__column_title(&view->totals->measure));
	AUTO(grid__free) struct grid grid = { 0 };

	if (!state->ended)
		grid__add_column(&grid, COLUMN_NUMBER, "   now");
	grid__add_column(&grid, COLUMN_NUMBER, view->board == BOARD_FUNCTIONS ? " self" : "share");
	if (view->board == BOARD_FUNCTIONS)
		grid__add_column(&grid, COLUMN_NUMBER, "total");
	grid__add_column(&grid, COLUMN_NUMBER, values);
	if (titles[view->board].id)
		grid__add_column(&grid, COLUMN_NUMBER, titles[view->board].id);
	grid__add_column(&grid, COLUMN_TEXT, titles[view->board].name);
	grid__add_column(&grid, COLUMN_DETAIL, titles[view->board].detail);
	for (size_t i = 0; i < count; i++)
		add_row(view, state, rows[i], &grid);
	grid__print(&grid, page);
}

void print_top_heading(const struct live_state *state, struct page *page)
{
	const struct running_totals *first = state->events.items;
	const uint64_t value = state->ended ? so_far(first->whole) : lately(first->whole);
	const uint64_t ns = MAX(state->ended ? state->elapsed_ns : state->recent_ns, 1);
	AUTO_FREE char *load =
		first->measure.unit == UNIT_NANOSECONDS
			? string_format("%s%s", unit_rate(UNIT_NANOSECONDS, value, ns).text,
					first->measure.kind == MEASURE_OFF_CPU
						? " blocked or runnable"
						: "")
			: measure__describe(&first->measure, so_far(first->whole));

	page__add(page, STYLE_HEADING, "%s %s: %s, %s sample%s, %s lost",
		  state->ended ? "In all" : "At", units_duration(state->elapsed_ns).text, load,
		  units_count(state->samples).text, plural_s(state->samples),
		  units_count(state->lost_samples).text);
	if (so_far(vector_last(&state->events)->idle))
		page__add(page, STYLE_HEADING, ", %s idle",
			  units_duration(so_far(vector_last(&state->events)->idle)).text);
	page__add(page, STYLE_PLAIN, "  ");
	page__add_fitted(page, STYLE_FAINT, state->target,
			 MAX(page->width, page->column + 1) - page->column);
	page__end_line(page);
}
