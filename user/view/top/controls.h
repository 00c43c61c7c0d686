/* What the keys of `top` have chosen, and the part of the screen that follows from it. */
#pragma once

#include "view/top/boards.h"

struct opened_function {
	uint64_t key;
	char *name;
};

/* Zeroed, it shows the functions. */
struct controls {
	enum board board;
	enum ranking ranking;
	size_t event_steps; /* From the waits if they are recorded, else from the first event. */
	VECTOR(struct opened_function) opened; /* The callers of the last are shown. */
	struct buffer filter;
	bool is_typing;
	struct feed_state *paused;
	uint64_t chosen_key; /* The cursor follows this row as the order changes; 0 stays on top. */
	size_t cursor, first_row;
	ranked_rows rows;
};

enum wish {
	WISH_NONE,
	WISH_SAVE,
	WISH_QUIT
};

/* `key` is as from getch. */
enum wish controls__press(struct controls *controls, const struct feed_state *live, int key,
			  size_t page_rows);
/* `live`, or the copy of it from when the pause began. */
const struct feed_state *controls__shown(const struct controls *controls,
					 const struct feed_state *live);
/* A line that says what is shown, and then the table. */
void controls__print(struct controls *controls, const struct feed_state *state, size_t page_rows,
		     struct page *page);
const char *controls__help(const struct controls *controls, const struct feed_state *state);
void controls__free(struct controls *controls);
