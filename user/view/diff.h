/* A comparison of two profiles, as a table. */
#pragma once

#include "query/comparison.h"
#include "view/page.h"

struct diff_options {
	const char *titles[SIDE_COUNT];
	uint64_t duration_ns[SIDE_COUNT]; /* Of the average run. */
	size_t rows;			  /* 0 leaves it to the view. */
	bool by_total;
};

/* These sort the comparison's functions. */
void diff_print(struct comparison *comparison, const struct diff_options *options,
		struct page *page);
void diff_print_json(struct comparison *comparison, const struct diff_options *options, FILE *out);
