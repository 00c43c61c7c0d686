#include "view/page.h"

#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>
#include <wchar.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

enum {
	PIPE_WIDTH = 100,
	LEAST_WIDTH = 20,
	MOST_WIDTH = 1000
};

static bool locale_is_unicode(void)
{
	static const char *const variables[] = { "LC_ALL", "LC_CTYPE", "LANG" };

	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		const char *name = getenv(variables[i]);

		if (name && *name)
			return strcasestr(name, "utf-8") || strcasestr(name, "utf8");
	}
	return true;
}

struct page page__on(FILE *out)
{
	struct winsize size = { 0 };
	const bool is_terminal = ioctl(fileno(out), TIOCGWINSZ, &size) == 0;
	uint64_t columns;

	if (!units_parse_count(getenv("COLUMNS") ?: "", &columns) || !columns)
		columns = size.ws_col;
	const size_t width = columns ? MIN(MAX(columns, LEAST_WIDTH), MOST_WIDTH) : PIPE_WIDTH;

	return (struct page){
		.out = out,
		.width = width,
		.limit = columns || is_terminal ? width : SIZE_MAX,
		.color = is_terminal && !*(getenv("NO_COLOR") ?: "") &&
			 strcmp(getenv("TERM") ?: "dumb", "dumb") != 0,
		.unicode = locale_is_unicode(),
	};
}

static locale_t unicode_locale;

static void load_unicode_locale(void)
{
	unicode_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
}

/* Passes one character of printable text, and gives its width. */
static size_t pass_character(const char **text)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const uint32_t character = text_next_character(text);

	if (character < 0x80)
		return 1;
	pthread_once(&once, load_unicode_locale);
	locale_t previous = uselocale(unicode_locale);
	const int width = wcwidth((wchar_t)character);

	uselocale(previous);
	return width < 0 ? 1 : width;
}

/* The end of the longest start of `text` that fits in `*width`, which becomes that start's. */
static const char *pass_columns(const char *text, size_t *width)
{
	size_t used = 0;

	for (const char *next = text; *next; text = next) {
		const size_t more = pass_character(&next);

		if (used + more > *width)
			break;
		used += more;
	}
	*width = used;
	return text;
}

static size_t printable_width(const char *text)
{
	size_t width = SIZE_MAX;

	pass_columns(text, &width);
	return width;
}

size_t text_width(const char *text)
{
	AUTO(buffer__free) struct buffer printable = { 0 };

	text_add_printable(&printable, text);
	return printable_width(buffer__string(&printable));
}

const char *page__ellipsis(const struct page *page)
{
	return page->unicode ? "…" : "~";
}

static void put(struct page *page, enum style style, const char *printable)
{
	static const char *const codes[] = {
		[STYLE_HEADING] = "1", [STYLE_FAINT] = "2",   [STYLE_GOOD] = "32",
		[STYLE_BAD] = "31",    [STYLE_NOTICE] = "33", [STYLE_CHART] = "36",
	};
	const bool colored = page->color && style != STYLE_PLAIN;
	const size_t room = page->limit - page->column;
	size_t width = room;

	if (!room || !*printable)
		return;
	const char *end = pass_columns(printable, &width);

	if (*end) {
		width = room - 1;
		end = pass_columns(printable, &width);
	}
	if (colored)
		fprintf(page->out, "\033[%sm", codes[style]);
	fwrite(printable, 1, end - printable, page->out);
	if (*end)
		fputs(page__ellipsis(page), page->out);
	if (colored)
		fputs("\033[0m", page->out);
	page->column += *end ? room : width;
}

static PRINTF_LIKE(2, 0) char *format_printable(struct buffer *printable, const char *format,
						va_list arguments)
{
	char *text;

	if (vasprintf(&text, format, arguments) < 0)
		memory_exhausted();
	text_add_printable(printable, text);
	free(text);
	return buffer__string(printable);
}

#define PUT_FORMATTED(how, page, style, format)                                    \
	do {                                                                       \
		AUTO(buffer__free) struct buffer printable = { 0 };                \
		va_list arguments;                                                 \
		va_start(arguments, format);                                       \
		how(page, style, format_printable(&printable, format, arguments)); \
		va_end(arguments);                                                 \
	} while (0)

void page__add(struct page *page, enum style style, const char *format, ...)
{
	PUT_FORMATTED(put, page, style, format);
}

void page__add_fitted(struct page *page, enum style style, const char *text, size_t width)
{
	AUTO(buffer__free) struct buffer printable = { 0 };

	text_add_printable(&printable, text);
	const char *whole = buffer__string(&printable);
	size_t tail_width = printable_width(whole);

	if (tail_width <= width || !width) {
		put(page, style, whole);
		return;
	}
	/* The end of a name or a path tells more than its start. */
	size_t head_width = (width - 1) / 3;
	const char *head_end = pass_columns(whole, &head_width), *tail = whole;

	while (tail_width > width - 1 - head_width)
		tail_width -= pass_character(&tail);
	page__add(page, style, "%.*s%s%s", (int)(head_end - whole), whole, page__ellipsis(page),
		  tail);
}

void page__pad(struct page *page, size_t column)
{
	for (; page->column < MIN(column, page->limit); page->column++)
		putc(' ', page->out);
}

void page__end_line(struct page *page)
{
	putc('\n', page->out);
	page->column = 0;
	page->line_count++;
}

void page__line(struct page *page, enum style style, const char *format, ...)
{
	PUT_FORMATTED(put, page, style, format);
	page__end_line(page);
}

/* Where a line that begins at `text` ends: after a word, unless one alone is too wide. */
static const char *line_end(const struct page *page, size_t column, const char *text)
{
	size_t room = page->width > column + 2 ? page->width - column : 2;
	const char *end = pass_columns(text, &room);

	if (!*end)
		return end;
	const char *space = memrchr(text, ' ', end - text + 1);

	if (space && space > text)
		return space;
	return page->limit == SIZE_MAX ? strchrnul(end, ' ') : end;
}

static void put_wrapped(struct page *page, enum style style, const char *text)
{
	const size_t indent = page->column;

	do {
		const char *end = line_end(page, indent, text);
		AUTO_FREE char *line = string_copy_n(text, end - text);

		page__pad(page, indent);
		put(page, style, line);
		page__end_line(page);
		text = end + strspn(end, " ");
	} while (*text);
}

void page__prose(struct page *page, enum style style, const char *format, ...)
{
	PUT_FORMATTED(put_wrapped, page, style, format);
}

size_t page__prose_height(const struct page *page, size_t column, const char *text)
{
	AUTO(buffer__free) struct buffer printable = { 0 };
	size_t height = 0;

	text_add_printable(&printable, text);
	for (text = buffer__string(&printable); *text; text += strspn(text, " "), height++)
		text = line_end(page, column, text);
	return MAX(height, 1);
}

void page__add_sparkline(struct page *page, const uint64_t *values, size_t count, uint64_t peak)
{
	static const char *const blocks[] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	static const char *const plain[] = { " ", "_", ".", ":", "-", "=", "+", "*", "#" };
	const size_t highest = ARRAY_SIZE(blocks) - 1;
	AUTO(buffer__free) struct buffer line = { 0 };

	for (size_t i = 0; i < count; i++) {
		const double share = values[i] < peak ? (double)values[i] / (double)peak : 1;
		const size_t height = values[i] ? MAX(lround(share * highest), 1) : 0;

		buffer__add_string(&line, (page->unicode ? blocks : plain)[height]);
	}
	put(page, STYLE_CHART, buffer__string(&line));
}
