/* Text for a terminal or a pipe. Whatever is added is made printable, and kept to the width. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/units.h"

enum style {
	STYLE_PLAIN,
	STYLE_HEADING,
	STYLE_FAINT,
	STYLE_GOOD,
	STYLE_BAD,
	STYLE_NOTICE,
	STYLE_CHART,
};

struct page {
	FILE *out;
	size_t width; /* Of prose and charts. */
	size_t limit; /* Lines are cut here: at the width, or in a pipe never. */
	bool color, unicode;
	size_t column, line_count;
};

/* Follows the terminal's size, COLUMNS, NO_COLOR, TERM and the locale's character set. */
struct page page__on(FILE *out);

PRINTF_LIKE(3, 4) void page__add(struct page *page, enum style style, const char *format, ...);
/* Adds `text`, without its middle if it is wider than `width`. */
void page__add_fitted(struct page *page, enum style style, const char *text, size_t width);
/* Spaces up to `column`. */
void page__pad(struct page *page, size_t column);
void page__end_line(struct page *page);
/* Adds, and ends the line. */
PRINTF_LIKE(3, 4) void page__line(struct page *page, enum style style, const char *format, ...);
/* The same, but wrapped between words; later lines begin at the present column. */
PRINTF_LIKE(3, 4) void page__prose(struct page *page, enum style style, const char *format, ...);
/* How many lines page__prose would take. */
size_t page__prose_height(const struct page *page, size_t column, const char *text);

/* One character for each value, as high as its share of `peak`. Only zero is blank. */
void page__add_sparkline(struct page *page, const uint64_t *values, size_t count, uint64_t peak);
/* What stands where text was left out. */
const char *page__ellipsis(const struct page *page);

/* The columns that untrusted text takes once it is printable. */
size_t text_width(const char *text);
