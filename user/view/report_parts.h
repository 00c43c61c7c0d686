/* What the views of `report` share. Private to view/. */
#pragma once

#include "query/allocation_sites.h"
#include "query/call_tree.h"
#include "query/held_levels.h"
#include "query/time_slots.h"
#include "query/wait_sites.h"
#include "view/advice.h"
#include "view/report.h"

enum {
	LABEL_WIDTH = 9, /* Of the overview's first lines. */
	PEAK_WIDTH = 18, /* Kept free after a chart. */
	MOST_ADVICE_LINES = 8,
};

struct memory_overview {
	struct held_levels levels;
	struct memory_side {
		struct allocation_sites sites;
		uint64_t total;
	} held, allocated;
};

struct report {
	struct query *query;
	const struct report_options *options;
	const char *function;	 /* The shown name of the one in the options. */
	struct wait_sites waits; /* Only in an overview. */
	/* An overview leaves idle waits out of these. `stacks` has contexts too only if a table
	 * needs both, for that multiplies its cells. */
	struct tally stacks, contexts;
	struct time_slots activity;    /* Only in an overview; one lane. */
	struct memory_overview memory; /* Only in an overview of memory. */
	struct sample_stats stats;
	struct advice advice;
};

/* Each view has a form for people, and one that adds members to an open JSON object. */
int overview_print(const struct report *report, struct page *page);
int overview_add_json(const struct report *report, struct json *json);
int table_print(const struct report *report, struct page *page);
int table_add_json(const struct report *report, struct json *json);
int tree_print(const struct report *report, struct page *page);
int tree_add_json(const struct report *report, struct json *json);
int lines_print(const struct report *report, struct page *page);
int lines_add_json(const struct report *report, struct json *json);
int timeline_print(const struct report *report, struct page *page);
int timeline_add_json(const struct report *report, struct json *json);

/* The columns of an amount. A thread that is woken waits for a CPU at the same stack, so that part
 * has a column of its own. */
void add_amount_titles(const struct report *report, struct page *page);
void add_amount(const struct report *report, struct amount amount, struct page *page);
/* One line with the duration and the amounts. */
void print_amounts(const struct report *report, struct page *page);

/* A line of titles, and `rows` more. User code comes first, ranked with what the kernel did for it.
 */
void print_hottest_functions(const struct report *report, size_t rows, struct page *page);
void add_breakdown_json(const struct report *report, const struct dimensions *dimensions,
			const char *key, size_t rows, struct json *json);
/* The members that say whose row it is. */
void add_row_owner_json(const struct query *query, const struct breakdown_row *row,
			const struct dimensions *dimensions, struct json *json);

/* In at most `most_lines`, which is at least 3. */
void print_waits(const struct report *report, size_t most_sites, size_t most_lines,
		 struct page *page);
void add_waits_json(const struct report *report, size_t most_sites, struct json *json);

/* Whether the query is of either event of --memory. The overview then shows both. */
bool is_of_memory(const struct query *query);
/* Once the report has its stacks. Free it after a failure too, which has been logged. */
int memory_overview__gather(struct memory_overview *memory, const struct report *report);
void memory_overview__free(struct memory_overview *memory);
void print_held_over_time(const struct report *report, struct page *page);
void print_memory_sites(const struct report *report, size_t room, struct page *page);
void add_memory_json(const struct report *report, size_t rows, struct json *json);

/* Times below a chart that begins at the present column, and an end of line. */
void print_time_axis(const struct query *query, uint64_t slot_ns, size_t slot_count,
		     struct page *page);
