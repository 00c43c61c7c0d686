#include "view/top/snapshots.h"

#include <errno.h>

#include "base/clock.h"
#include "view/json_parts.h"
#include "view/top/boards.h"

enum {
	MOST_THREADS = 8,
	MOST_FUNCTIONS = 12
};

#define POLL_INTERVAL (200 * MILLISECOND)

static const enum board shown_boards[] = { BOARD_THREADS, BOARD_FUNCTIONS };

static struct board_view rank_board(const struct live_state *state,
				    const struct running_totals *totals, enum board board,
				    ranked_rows *rows)
{
	const struct board_view view = { .board = board,
					 .totals = totals,
					 .ranking = state->ended ? RANK_SELF : RANK_NOW };
	const bool is_long = board == BOARD_FUNCTIONS && !measure__has_waits(&totals->measure);

	board__rank(&view, rows);
	rows->count = MIN(rows->count, is_long ? MOST_FUNCTIONS : MOST_THREADS);
	while (rows->count && board == BOARD_FUNCTIONS && !so_far((*vector_last(rows))->self))
		rows->count--;
	return view;
}

static void print_snapshot(const struct live_state *state, struct page *page)
{
	ranked_rows rows = { 0 };

	if (page->line_count)
		page__end_line(page);
	print_top_heading(state, page);
	vector_for_each(totals, &state->events) {
		AUTO_FREE char *total = measure__describe(&totals->measure, so_far(totals->whole));

		if (state->events.count > 1U + live_state__has_waits(state))
			page__line(page, STYLE_HEADING, "%s", total);
		for (size_t i = 0; i < ARRAY_SIZE(shown_boards); i++) {
			const struct board_view view =
				rank_board(state, totals, shown_boards[i], &rows);

			if (rows.count)
				board__print(&view, state, rows.items, rows.count, page);
		}
	}
	vector_free(&rows);
}

static void add_row_json(const struct board_row *row, enum unit unit, struct json *json)
{
	json__begin_object(json, NULL);
	if (row->board == BOARD_THREADS) {
		json__integer(json, "tid", row->id);
		json__string(json, "comm", row->name);
		json__bool(json, "exited", row->life == LIFE_EXITED);
	} else {
		json__string(json, "function", row->name);
		json__known_string(json, "module", row->detail);
	}
	json__value(json, "recent", unit, lately(row->self));
	json__value(json, "self", unit, so_far(row->self));
	json__value(json, "total", unit, so_far(row->total));
	json__end_object(json);
}

static void add_board_json(const struct live_state *state, const struct running_totals *totals,
			   enum board board, const char *key, struct json *json)
{
	ranked_rows rows = { 0 };

	rank_board(state, totals, board, &rows);
	json__begin_array(json, key);
	vector_for_each(row, &rows)
		add_row_json(*row, totals->measure.unit, json);
	json__end_array(json);
	vector_free(&rows);
}

static void add_event_json(const struct live_state *state, const struct running_totals *totals,
			   struct json *json)
{
	json__event(json, &totals->measure);
	json__value(json, "total", totals->measure.unit, so_far(totals->whole));
	add_board_json(state, totals, BOARD_THREADS, "threads", json);
	add_board_json(state, totals, BOARD_FUNCTIONS, "functions", json);
}

static void print_snapshot_json(const struct live_state *state, FILE *out)
{
	static const struct running_totals none;
	const bool has_waits = live_state__has_waits(state);
	const struct running_totals *waits = has_waits ? vector_last(&state->events) : &none;
	AUTO(json__free) struct json json = { 0 };

	json__begin_object(&json, NULL);
	json__count(&json, "elapsed_ns", state->elapsed_ns);
	json__count(&json, "recent_ns", state->recent_ns);
	json__count(&json, "samples", state->samples);
	json__count(&json, "lost_samples", state->lost_samples);
	json__bool(&json, "final", state->ended);
	add_event_json(state, state->events.items, &json);
	json__count(&json, "idle_ns", so_far(waits->idle));
	add_board_json(state, waits, BOARD_THREADS, "waiting_threads", &json);
	add_board_json(state, waits, BOARD_FUNCTIONS, "waiting_functions", &json);
	json__begin_array(&json, "other_events");
	for (size_t i = 1; i < state->events.count - has_waits; i++) {
		json__begin_object(&json, NULL);
		add_event_json(state, &state->events.items[i], &json);
		json__end_object(&json);
	}
	json__end_array(&json);
	json__end_object(&json);
	json__print_line(&json, out);
}

int snapshots_run(struct live_profile *live, struct page *page, bool as_json)
{
	const struct timespec pause = timespec_of(POLL_INTERVAL);

	for (uint64_t shown = 0;; nanosleep(&pause, NULL)) {
		const struct live_state *state = live_profile__update(live);

		if (!state->ended && (state->ticks == shown || live_profile__is_asked_to_end(live)))
			continue;
		shown = state->ticks;
		if (as_json)
			print_snapshot_json(state, page->out);
		else
			print_snapshot(state, page);
		if (fflush(page->out) != 0 || ferror(page->out)) {
			live_profile__ask_to_end(live);
			return -errno;
		}
		if (state->ended)
			return 0;
	}
}
