#include "view/top/controls.h"

#include <curses.h>

#include "query/words.h"

enum {
	ESCAPE = 0x1b,
	DELETE = 0x7f,
	MOST_FILTER_BYTES = 200
};

static struct board_view view_of(struct controls *controls, const struct feed_state *state)
{
	const size_t first = feed_state__has_waits(state) ? state->events.count - 1 : 0;

	return (struct board_view){
		.board = controls->opened.count ? BOARD_CALLERS : controls->board,
		.callee = controls->opened.count ? vector_last(&controls->opened)->key : 0,
		.standings =
			&state->events.items[(first + controls->event_steps) % state->events.count],
		.ranking = controls->ranking,
		.filter = controls->filter.size && !controls->opened.count
				  ? buffer__string(&controls->filter)
				  : NULL,
	};
}

const struct feed_state *controls__shown(const struct controls *controls,
					 const struct feed_state *live)
{
	return controls->paused ?: live;
}

static void rank(struct controls *controls, const struct feed_state *state)
{
	const struct board_view view = view_of(controls, state);

	board__rank(&view, &controls->rows);
	controls->cursor = 0;
	for (size_t i = 0; i < controls->rows.count; i++)
		if (controls->rows.items[i]->key == controls->chosen_key)
			controls->cursor = i;
}

static void move_cursor(struct controls *controls, long rows)
{
	const long last = (long)controls->rows.count - 1,
		   wanted = MIN((long)controls->cursor + rows, last);

	controls->chosen_key = wanted > 0 ? controls->rows.items[wanted]->key : 0;
}

static void open_callers(struct controls *controls)
{
	if (controls->board != BOARD_FUNCTIONS || !controls->rows.count)
		return;
	const struct standing *row = controls->rows.items[controls->cursor];

	vector_push(&controls->opened,
		    (struct opened_function){ row->key, string_copy(row->name) });
	controls->chosen_key = 0;
}

static void go_back(struct controls *controls)
{
	if (!controls->opened.count) {
		controls->filter.size = 0;
		return;
	}
	controls->chosen_key = vector_last(&controls->opened)->key;
	free(controls->opened.items[--controls->opened.count].name);
}

static void close_callers(struct controls *controls)
{
	while (controls->opened.count)
		go_back(controls);
}

static void show_board(struct controls *controls, enum board board)
{
	close_callers(controls);
	controls->board = board;
	controls->chosen_key = 0;
	controls->filter.size = 0;
}

static void resume(struct controls *controls)
{
	if (!controls->paused)
		return;
	vector_for_each(standings, &controls->paused->events)
		standings__free(standings);
	vector_free(&controls->paused->events);
	free(TAKE(controls->paused));
}

static void toggle_pause(struct controls *controls, const struct feed_state *live)
{
	if (controls->paused) {
		resume(controls);
		return;
	}
	controls->paused = NEW(struct feed_state);
	*controls->paused = *live;
	memset(&controls->paused->events, 0, sizeof(live->events));
	vector_for_each(standings, &live->events)
		vector_push(&controls->paused->events, standings__copy(standings));
}

static void remove_last_character(struct buffer *text)
{
	while (text->size && (text->bytes[--text->size] & 0xc0) == 0x80) /* UTF-8 goes on. */
		continue;
}

static void type_into_filter(struct controls *controls, int key)
{
	struct buffer *filter = &controls->filter;

	if (key == ESCAPE)
		filter->size = 0;
	if (key == ESCAPE || key == '\n' || key == KEY_ENTER)
		controls->is_typing = false;
	else if (key == KEY_BACKSPACE || key == DELETE || key == '\b')
		remove_last_character(filter);
	else if (key >= ' ' && key <= UINT8_MAX && filter->size < MOST_FILTER_BYTES)
		buffer__add_number(filter, key, 1);
}

static bool navigate(struct controls *controls, int key, long page_rows)
{
	if (key == KEY_UP || key == KEY_DOWN || key == 'k' || key == 'j')
		move_cursor(controls, key == KEY_UP || key == 'k' ? -1 : 1);
	else if (key == KEY_PPAGE || key == KEY_NPAGE)
		move_cursor(controls, key == KEY_PPAGE ? -page_rows : page_rows);
	else if (key == KEY_HOME || key == KEY_END)
		move_cursor(controls, key == KEY_HOME ? -INT32_MAX : INT32_MAX);
	else if (key == '\n' || key == KEY_ENTER || key == KEY_RIGHT)
		open_callers(controls);
	else if (key == ESCAPE || key == KEY_LEFT || key == KEY_BACKSPACE || key == DELETE)
		go_back(controls);
	else
		return false;
	return true;
}

enum wish controls__press(struct controls *controls, const struct feed_state *live, int key,
			  size_t page_rows)
{
	static const char board_keys[] = { [BOARD_FUNCTIONS] = 'f',
					   [BOARD_THREADS] = 't',
					   [BOARD_PROCESSES] = 'p',
					   [BOARD_CONTAINERS] = 'c' };

	if (controls->is_typing) {
		type_into_filter(controls, key);
		return WISH_NONE;
	}
	rank(controls, controls__shown(controls, live));
	if (navigate(controls, key, (long)page_rows))
		return WISH_NONE;
	for (enum board board = 0; board < ARRAY_SIZE(board_keys); board++)
		if (key == board_keys[board])
			show_board(controls, board);
	if (key == '\t') {
		show_board(controls, (controls->board + 1) % ARRAY_SIZE(board_keys));
	} else if (key == 'o') {
		controls->ranking = (controls->ranking + 1) % RANKING_COUNT;
	} else if (key == 'e' || key == 'w') {
		controls->event_steps++;
	} else if (key == ' ') {
		toggle_pause(controls, live);
	} else if (key == '/') {
		show_board(controls, controls->board);
		controls->is_typing = true;
	}
	return key == 'q' ? WISH_QUIT : key == 's' ? WISH_SAVE : WISH_NONE;
}

static void print_choice(const struct controls *controls, const struct board_view *view,
			 struct page *page)
{
	static const char *const boards[] = { "Functions", "Threads", "Processes", "Containers",
					      "Callers of " };
	static const char *const rankings[] = { "now", "self", "total", "name" };

	page__add(page, STYLE_PLAIN, "%s%s", controls->paused ? "PAUSED  " : "",
		  boards[view->board]);
	if (controls->opened.count)
		page__add_fitted(page, STYLE_PLAIN, vector_last(&controls->opened)->name,
				 page->width / 2);
	page__add(page, STYLE_PLAIN, ": %s, sorted by %s",
		  measure__title(&view->standings->measure), rankings[view->ranking]);
	if (view->filter || controls->is_typing)
		page__add(page, STYLE_PLAIN, ", filter: %s%s", view->filter ?: "",
			  controls->is_typing ? "_" : "");
	page__end_line(page);
}

void controls__print(struct controls *controls, const struct feed_state *state, size_t page_rows,
		     struct page *page)
{
	const struct board_view view = view_of(controls, state);

	rank(controls, state);
	controls->first_row = MIN(controls->first_row, controls->cursor);
	if (controls->cursor >= controls->first_row + page_rows)
		controls->first_row = controls->cursor + 1 - page_rows;
	print_choice(controls, &view, page);
	board__print(&view, state,
		     controls->rows.count ? controls->rows.items + controls->first_row : NULL,
		     MIN(controls->rows.count - controls->first_row, page_rows), page);
}

const char *controls__help(const struct controls *controls, const struct feed_state *state)
{
	if (controls->is_typing)
		return "Type part of a name.  Enter keep  Esc clear";
	if (controls->opened.count)
		return "q quit  Enter its callers  Esc back  o sort  Space pause  s save";
	if (state->events.count > 1U + feed_state__has_waits(state))
		return "q quit  Tab view  e event  Enter callers  / filter  o sort  Space pause  s save";
	if (feed_state__has_waits(state))
		return "q quit  Tab view  w waits  Enter callers  / filter  o sort  Space pause  s save";
	return "q quit  f/t/p/c view  Enter callers  / filter  o sort  Space pause  s save";
}

void controls__free(struct controls *controls)
{
	close_callers(controls);
	resume(controls);
	vector_free(&controls->opened);
	vector_free(&controls->rows);
	buffer__free(&controls->filter);
}
