#include "view/top/screen.h"

#include <curses.h>
#include <locale.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>

#include "base/log.h"
#include "view/top/navigation.h"

enum {
	POLL_MS = 200,
	ESCAPE_MS = 50,
	HEADING_LINES = 3, /* With the titles of the columns. */
	FOOT_LINES = 1,
	MOST_MESSAGES = 20,
};

/* log_redirect has no closure, and any thread may log. */
static struct {
	pthread_mutex_t lock;
	char *lines[MOST_MESSAGES];
	size_t count, seen;
} messages = { .lock = PTHREAD_MUTEX_INITIALIZER };

static void keep_message(const char *line)
{
	pthread_mutex_lock(&messages.lock);
	char **slot = &messages.lines[messages.count++ % MOST_MESSAGES];

	free(*slot);
	*slot = string_copy(line);
	pthread_mutex_unlock(&messages.lock);
}

/* The latest that no key has dismissed, which the caller frees; or NULL. */
static char *unseen_message(bool dismiss)
{
	pthread_mutex_lock(&messages.lock);
	if (dismiss)
		messages.seen = messages.count;
	char *line = messages.seen < messages.count
			     ? string_copy(messages.lines[(messages.count - 1) % MOST_MESSAGES])
			     : NULL;

	pthread_mutex_unlock(&messages.lock);
	return line;
}

static void release_messages(void)
{
	log_redirect(NULL);
	for (size_t i = 0; i < MOST_MESSAGES; i++) {
		AUTO_FREE char *line = TAKE(messages.lines[(messages.count + i) % MOST_MESSAGES]);

		if (line)
			fprintf(stderr, "%s\n", line);
	}
}

/* ncurses handles these, and must do so on the thread that uses it. */
static void mask_terminal_signals(int how)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGTSTP);
	sigaddset(&signals, SIGWINCH);
	pthread_sigmask(how, &signals, NULL);
}

bool screen_is_possible(void)
{
	return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) &&
	       strcmp(getenv("TERM") ?: "dumb", "dumb") != 0;
}

void screen_prepare(void)
{
	if (page__on(stdout).unicode)
		setlocale(LC_CTYPE, "C.UTF-8");
	mask_terminal_signals(SIG_BLOCK);
}

static size_t rows_on_screen(void)
{
	return MAX(LINES - HEADING_LINES - FOOT_LINES, 1);
}

static void paint(char *text, const struct navigation *navigation, const char *foot)
{
	const size_t chosen = HEADING_LINES + navigation->cursor - navigation->first_row;
	int y = 0;

	erase();
	for (char *line; y < LINES - FOOT_LINES && (line = strsep(&text, "\n")); y++) {
		mvaddstr(y, 0, line);
		if (y == 0 || y == HEADING_LINES - 1)
			mvchgat(y, 0, -1, A_BOLD, 0, NULL);
		else if ((size_t)y == chosen && navigation->rows.count)
			mvchgat(y, 0, -1, A_REVERSE, 0, NULL);
	}
	mvaddnstr(LINES - 1, 0, foot, COLS - 1);
	refresh();
}

static void draw(struct navigation *navigation, const struct live_state *state, bool unicode)
{
	AUTO_FREE char *message = unseen_message(false);
	AUTO_FREE char *text = NULL;
	size_t size;
	struct page page = { .out = open_memstream(&text, &size),
			     .width = MAX(COLS, 1),
			     .limit = MAX(COLS, 1),
			     .unicode = unicode };

	if (!page.out)
		memory_exhausted();
	print_top_heading(state, &page);
	navigation__print(navigation, state, rows_on_screen(), &page);
	fclose(page.out);
	paint(text, navigation, message ?: navigation__help(navigation, state));
}

static void take_keys(struct navigation *navigation, const struct live_state *state,
		      struct live_profile *live, live_saver *save)
{
	for (int key; (key = getch()) != ERR;) {
		if (key == KEY_RESIZE) {
			clearok(curscr, TRUE);
			continue;
		}
		free(unseen_message(true));
		const enum wish wish = navigation__press(navigation, state, key, rows_on_screen());

		if (wish == WISH_QUIT)
			live_profile__ask_to_end(live);
		if (wish == WISH_SAVE)
			live_profile__save(live, save);
	}
}

/* While paused, the recording goes on, and the screen shows a copy of its state. */
static void interact(struct live_profile *live, const struct screen_options *options)
{
	const bool unicode = page__on(stdout).unicode;
	AUTO(navigation__free) struct navigation navigation = { 0 };
	struct pollfd keyboard = { .fd = STDIN_FILENO, .events = POLLIN };
	uint64_t drawn_tick = 0;

	while (!live_profile__is_asked_to_end(live)) {
		const struct live_state *current = live_profile__update(live);

		take_keys(&navigation, current, live, options->save);
		if (options->shares_terminal && current->ticks != drawn_tick)
			clearok(curscr, TRUE);
		drawn_tick = current->ticks;
		draw(&navigation, navigation__shown(&navigation, current), unicode);
		if (poll(&keyboard, 1, POLL_MS) > 0 && (keyboard.revents & ~POLLIN))
			live_profile__ask_to_end(live);
	}
}

void screen_run(struct live_profile *live, const struct screen_options *options)
{
	mask_terminal_signals(SIG_UNBLOCK);
	SCREEN *screen = newterm(NULL, stdout, stdin);

	if (!screen) {
		log_warning(
			"the terminal type \"%s\" is unknown, so here are plain snapshots. Try TERM=xterm.",
			getenv("TERM"));
		return;
	}
	log_redirect(keep_message);
	cbreak();
	noecho();
	nodelay(stdscr, TRUE);
	keypad(stdscr, TRUE);
	set_escdelay(ESCAPE_MS);
	curs_set(0);
	interact(live, options);
	endwin();
	signal(SIGTSTP, SIG_DFL);
	delscreen(screen);
	release_messages();
}
