#include "view/top/navigation.h"

#include <curses.h>

#include "query/words.h"

enum {
	ESCAPE = 0x1b,
	DELETE = 0x7f,
	MOST_FILTER_BYTES = 200
};

static struct board_view view_of(struct navigation *navigation, const struct live_state *state)
{
	const size_t first = live_state__has_waits(state) ? state->events.count - 1 : 0;

	return (struct board_view){
		.board = navigation->opened.count ? BOARD_CALLERS : navigation->board,
		.callee = navigation->opened.count ? vector_last(&navigation->opened)->key : 0,
		.totals = &state->events
				   .items[(first + navigation->event_steps) % state->events.count],
		.ranking = navigation->ranking,
		.filter = navigation->filter.size && !navigation->opened.count
				  ? buffer__string(&navigation->filter)
				  : NULL,
	};
}

const struct live_state *navigation__shown(const struct navigation *navigation,
					   const struct live_state *current)
{
	return navigation->paused ?: current;
}

static void rank(struct navigation *navigation, const struct live_state *state)
{
	const struct board_view view = view_of(navigation, state);

	board__rank(&view, &navigation->rows);
	navigation->cursor = 0;
	for (size_t i = 0; i < navigation->rows.count; i++)
		if (navigation->rows.items[i]->key == navigation->chosen_key)
			navigation->cursor = i;
}

static void move_cursor(struct navigation *navigation, long rows)
{
	const long last = (long)navigation->rows.count - 1,
		   wanted = MIN((long)navigation->cursor + rows, last);

	navigation->chosen_key = wanted > 0 ? navigation->rows.items[wanted]->key : 0;
}

static void open_callers(struct navigation *navigation)
{
	if (navigation->board != BOARD_FUNCTIONS || !navigation->rows.count)
		return;
	const struct board_row *row = navigation->rows.items[navigation->cursor];

	vector_push(&navigation->opened,
		    (struct opened_function){ row->key, string_copy(row->name) });
	navigation->chosen_key = 0;
}

static void go_back(struct navigation *navigation)
{
	if (!navigation->opened.count) {
		navigation->filter.size = 0;
		return;
	}
	navigation->chosen_key = vector_last(&navigation->opened)->key;
	free(navigation->opened.items[--navigation->opened.count].name);
}

static void close_callers(struct navigation *navigation)
{
	while (navigation->opened.count)
		go_back(navigation);
}

static void show_board(struct navigation *navigation, enum board board)
{
	close_callers(navigation);
	navigation->board = board;
	navigation->chosen_key = 0;
	navigation->filter.size = 0;
}

static void resume(struct navigation *navigation)
{
	if (!navigation->paused)
		return;
	vector_for_each(totals, &navigation->paused->events)
		running_totals__free(totals);
	vector_free(&navigation->paused->events);
	free(TAKE(navigation->paused));
}

static void toggle_pause(struct navigation *navigation, const struct live_state *current)
{
	if (navigation->paused) {
		resume(navigation);
		return;
	}
	navigation->paused = NEW(struct live_state);
	*navigation->paused = *current;
	memset(&navigation->paused->events, 0, sizeof(current->events));
	vector_for_each(totals, &current->events)
		vector_push(&navigation->paused->events, running_totals__copy(totals));
}

static void remove_last_character(struct buffer *text)
{
	while (text->size && (text->bytes[--text->size] & 0xc0) == 0x80) /* UTF-8 goes on. */
		continue;
}

static void type_into_filter(struct navigation *navigation, int key)
{
	struct buffer *filter = &navigation->filter;

	if (key == ESCAPE)
		filter->size = 0;
	if (key == ESCAPE || key == '\n' || key == KEY_ENTER)
		navigation->is_typing = false;
	else if (key == KEY_BACKSPACE || key == DELETE || key == '\b')
		remove_last_character(filter);
	else if (key >= ' ' && key <= UINT8_MAX && filter->size < MOST_FILTER_BYTES)
		buffer__add_number(filter, key, 1);
}

static bool navigate(struct navigation *navigation, int key, long page_rows)
{
	if (key == KEY_UP || key == KEY_DOWN || key == 'k' || key == 'j')
		move_cursor(navigation, key == KEY_UP || key == 'k' ? -1 : 1);
	else if (key == KEY_PPAGE || key == KEY_NPAGE)
		move_cursor(navigation, key == KEY_PPAGE ? -page_rows : page_rows);
	else if (key == KEY_HOME || key == KEY_END)
		move_cursor(navigation, key == KEY_HOME ? -INT32_MAX : INT32_MAX);
	else if (key == '\n' || key == KEY_ENTER || key == KEY_RIGHT)
		open_callers(navigation);
	else if (key == ESCAPE || key == KEY_LEFT || key == KEY_BACKSPACE || key == DELETE)
		go_back(navigation);
	else
		return false;
	return true;
}

enum wish navigation__press(struct navigation *navigation, const struct live_state *current,
			    int key, size_t page_rows)
{
	static const char board_keys[] = { [BOARD_FUNCTIONS] = 'f',
					   [BOARD_THREADS] = 't',
					   [BOARD_PROCESSES] = 'p',
					   [BOARD_CONTAINERS] = 'c' };

	if (navigation->is_typing) {
		type_into_filter(navigation, key);
		return WISH_NONE;
	}
	rank(navigation, navigation__shown(navigation, current));
	if (navigate(navigation, key, (long)page_rows))
		return WISH_NONE;
	for (enum board board = 0; board < ARRAY_SIZE(board_keys); board++)
		if (key == board_keys[board])
			show_board(navigation, board);
	if (key == '\t') {
		show_board(navigation, (navigation->board + 1) % ARRAY_SIZE(board_keys));
	} else if (key == 'o') {
		navigation->ranking = (navigation->ranking + 1) % RANKING_COUNT;
	} else if (key == 'e' || key == 'w') {
		navigation->event_steps++;
	} else if (key == ' ') {
		toggle_pause(navigation, current);
	} else if (key == '/') {
		show_board(navigation, navigation->board);
		navigation->is_typing = true;
	}
	return key == 'q' ? WISH_QUIT : key == 's' ? WISH_SAVE : WISH_NONE;
}

static void print_choice(const struct navigation *navigation, const struct board_view *view,
			 struct page *page)
{
	static const char *const boards[] = { "Functions", "Threads", "Processes", "Containers",
					      "Callers of " };
	static const char *const rankings[] = { "now", "self", "total", "name" };

	page__add(page, STYLE_PLAIN, "%s%s", navigation->paused ? "PAUSED  " : "",
		  boards[view->board]);
	if (navigation->opened.count)
		page__add_fitted(page, STYLE_PLAIN, vector_last(&navigation->opened)->name,
				 page->width / 2);
	page__add(page, STYLE_PLAIN, ": %s, sorted by %s", measure__title(&view->totals->measure),
		  rankings[view->ranking]);
	if (view->filter || navigation->is_typing)
		page__add(page, STYLE_PLAIN, ", filter: %s%s", view->filter ?: "",
			  navigation->is_typing ? "_" : "");
	page__end_line(page);
}

void navigation__print(struct navigation *navigation, const struct live_state *state,
		       size_t page_rows, struct page *page)
{
	const struct board_view view = view_of(navigation, state);

	rank(navigation, state);
	navigation->first_row = MIN(navigation->first_row, navigation->cursor);
	if (navigation->cursor >= navigation->first_row + page_rows)
		navigation->first_row = navigation->cursor + 1 - page_rows;
	print_choice(navigation, &view, page);
	board__print(&view, state,
		     navigation->rows.count ? navigation->rows.items + navigation->first_row : NULL,
		     MIN(navigation->rows.count - navigation->first_row, page_rows), page);
}

const char *navigation__help(const struct navigation *navigation, const struct live_state *state)
{
	if (navigation->is_typing)
		return "Type part of a name.  Enter keep  Esc clear";
	if (navigation->opened.count)
		return "q quit  Enter its callers  Esc back  o sort  Space pause  s save";
	if (state->events.count > 1U + live_state__has_waits(state))
		return "q quit  Tab view  e event  Enter callers  / filter  o sort  Space pause  s save";
	if (live_state__has_waits(state))
		return "q quit  Tab view  w waits  Enter callers  / filter  o sort  Space pause  s save";
	return "q quit  f/t/p/c view  Enter callers  / filter  o sort  Space pause  s save";
}

void navigation__free(struct navigation *navigation)
{
	close_callers(navigation);
	resume(navigation);
	vector_free(&navigation->opened);
	vector_free(&navigation->rows);
	buffer__free(&navigation->filter);
}
