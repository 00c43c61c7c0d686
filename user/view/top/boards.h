/* The standings as tables, for the full screen and for plain snapshots alike. */
#pragma once

#include "view/page.h"
#include "view/top/feed.h"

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
	const struct standings *standings;
	enum ranking ranking;
	const char *filter; /* Part of a row's text, in any case; NULL for all rows. */
};

typedef VECTOR(const struct standing *) ranked_rows;

/* Replaces `rows` with the view's, in its order. They are valid until the standings change. */
void board__rank(const struct board_view *view, ranked_rows *rows);
/* A line of titles, and then one for each row. */
void board__print(const struct board_view *view, const struct feed_state *state,
		  const struct standing *const *rows, size_t count, struct page *page);
/* One line: the target, the time so far, the load and the loss. */
void print_top_heading(const struct feed_state *state, struct page *page);
