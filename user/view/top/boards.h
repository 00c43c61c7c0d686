/* The totals as tables, for the full screen and for plain snapshots alike. */
#pragma once

#include "view/page.h"
#include "view/top/live_profile.h"

enum ranking {
	RANK_NOW,
	RANK_SELF,
	RANK_TOTAL,
	RANK_NAME,
	RANKING_COUNT,
};

struct board_view {
	enum board board;
	uint64_t callee; /* For BOARD_CALLERS. */
	const struct running_totals *totals;
	enum ranking ranking;
	const char *filter; /* Part of a row's text, in any case; NULL for all rows. */
};

typedef VECTOR(const struct board_row *) ranked_rows;

/* Replaces `rows` with the view's, in its order. They are valid until the totals change. */
void board__rank(const struct board_view *view, ranked_rows *rows);
/* A line of titles, and then one for each row. */
void board__print(const struct board_view *view, const struct live_state *state,
		  const struct board_row *const *rows, size_t count, struct page *page);
/* One line: the target, the time so far, the load and the loss. */
void print_top_heading(const struct live_state *state, struct page *page);
