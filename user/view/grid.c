#include "view/grid.h"

enum {
	GAP = 2,
	LEAST_TEXT_WIDTH = 6,
	TELLING_WIDTH = 18, /* A detail that has no more is not the first to give way. */
	/* In a pipe nothing is cut, but one long name must not push every row's end out of sight.
	 */
	MOST_PADDED_WIDTH = 60,
};

void grid__add_column(struct grid *grid, enum column_kind kind, const char *title)
{
	vector_push(&grid->columns, (struct grid_column){ title, kind, strlen(title) });
}

void grid__add_styled(struct grid *grid, enum style style, const char *text)
{
	struct grid_column *column = &grid->columns.items[grid->cells.count % grid->columns.count];
	const size_t width = text_width(text);

	column->width = MAX(column->width, width);
	if (style == STYLE_PLAIN && column->kind == COLUMN_DETAIL)
		style = STYLE_FAINT;
	vector_push(&grid->cells, (struct grid_cell){ string_copy(text), style });
}

void grid__add(struct grid *grid, const char *text)
{
	grid__add_styled(grid, STYLE_PLAIN, text);
}

static size_t claim_to_shrink(const struct grid_column *column)
{
	if (column->kind == COLUMN_NUMBER || column->width <= LEAST_TEXT_WIDTH)
		return 0;
	return column->width *
	       (column->kind == COLUMN_DETAIL && column->width > TELLING_WIDTH ? 3 : 1);
}

static void fit_columns(struct grid *grid, size_t limit)
{
	size_t total = GAP * (grid->columns.count - 1);

	vector_for_each(column, &grid->columns) {
		column->width = MIN(column->width, limit == SIZE_MAX ? MOST_PADDED_WIDTH : limit);
		total += column->width;
	}
	for (; total > limit; total--) {
		struct grid_column *widest = grid->columns.items;

		vector_for_each(column, &grid->columns)
			if (claim_to_shrink(column) > claim_to_shrink(widest))
				widest = column;
		if (!claim_to_shrink(widest))
			return;
		widest->width--;
	}
}

static void print_cell(struct page *page, const struct grid_column *column, size_t start,
		       enum style style, const char *text)
{
	if (!*text)
		return;
	start = MAX(start, page->column ? page->column + GAP : 0);
	page__pad(page, start);
	if (column->kind == COLUMN_NUMBER && text_width(text) < column->width)
		page__pad(page, start + column->width - text_width(text));
	page__add_fitted(page, style, text, page->limit == SIZE_MAX ? SIZE_MAX : column->width);
}

/* Without cells, the row of titles. */
static void print_row(const struct grid *grid, struct page *page, const struct grid_cell *cells)
{
	size_t start = 0;

	for (size_t i = 0; i < grid->columns.count; i++) {
		const struct grid_column *column = &grid->columns.items[i];

		print_cell(page, column, start, cells ? cells[i].style : STYLE_HEADING,
			   cells ? cells[i].text : column->title);
		start += column->width + GAP;
	}
	page__end_line(page);
}

void grid__print(struct grid *grid, struct page *page)
{
	fit_columns(grid, page->limit);
	print_row(grid, page, NULL);
	for (size_t i = 0; i < grid->cells.count && !ferror(page->out); i += grid->columns.count)
		print_row(grid, page, &grid->cells.items[i]);
}

void grid__free(struct grid *grid)
{
	vector_for_each(cell, &grid->cells)
		free(cell->text);
	vector_free(&grid->cells);
	vector_free(&grid->columns);
}
