/* A table with aligned columns, of which those with text shrink to fit the page. */
#pragma once

#include "base/vector.h"
#include "view/page.h"

enum column_kind {
	COLUMN_NUMBER, /* Aligned right, and never cut. */
	COLUMN_TEXT,
	COLUMN_DETAIL, /* Text that is faint, and gives way first. */
};

struct grid_column {
	const char *title;
	enum column_kind kind;
	size_t width;
};

struct grid_cell {
	char *text;
	enum style style;
};

/* A zeroed grid is empty. Add its columns, then its cells row by row. */
struct grid {
	VECTOR(struct grid_column) columns;
	VECTOR(struct grid_cell) cells;
};

/* The title is not copied. */
void grid__add_column(struct grid *grid, enum column_kind kind, const char *title);
void grid__add(struct grid *grid, const char *text);
void grid__add_styled(struct grid *grid, enum style style, const char *text);
void grid__print(struct grid *grid, struct page *page);
void grid__free(struct grid *grid);
