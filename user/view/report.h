/* The views of `report`. */
#pragma once

#include "query/breakdown.h"
#include "view/page.h"

enum report_view {
	VIEW_OVERVIEW,
	VIEW_TABLE,
	VIEW_TREE,
	VIEW_CALLERS,
	VIEW_CALLEES,
	VIEW_LINES,
	VIEW_TIMELINE,
};

#define ALL_ROWS SIZE_MAX

struct report_options {
	enum report_view view;
	const char *function;	      /* As it was typed, for callers, callees and lines. */
	struct dimensions dimensions; /* For a table; for a timeline, none or its lanes. */
	size_t rows;		      /* 0 leaves it to the view. */
	bool by_total;
	bool show_idle;
	bool json;
};

/* A failure is logged. */
int report_print(struct query *query, const struct report_options *options, struct page *page);
