/* What the keys of `top` have chosen, and the part of the screen that follows from it. */
#pragma once

#include "view/top/boards.h"

struct opened_function {
	uint64_t key;
	char *name;
};

/* Zeroed, it shows the functions. */
struct navigation {
	enum board board;
	enum ranking ranking;
	size_t event_steps; /* From the waits if they are recorded, else from the first event. */
	VECTOR(struct opened_function) opened; /* The callers of the last are shown. */
	struct buffer filter;
	bool is_typing;
	struct live_state *paused;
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
enum wish navigation__press(struct navigation *navigation, const struct live_state *current,
			    int key, size_t page_rows);
/* `current`, or the copy of it from when the pause began. */
const struct live_state *navigation__shown(const struct navigation *navigation,
					   const struct live_state *current);
/* A line that says what is shown, and then the table. */
void navigation__print(struct navigation *navigation, const struct live_state *state,
		       size_t page_rows, struct page *page);
const char *navigation__help(const struct navigation *navigation, const struct live_state *state);
void navigation__free(struct navigation *navigation);
