#include "base/log.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "base/memory.h"
#include "base/text.h"

#define ERASE_LINE "\r\033[K"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void (*receiver)(const char *line);
static bool status_shown, is_quiet;
static _Thread_local bool is_hushed;

static void show_status(struct buffer *line)
{
	struct winsize terminal;

	if (receiver || ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal) != 0)
		return;
	/* A line that wrapped could not be erased. */
	if (terminal.ws_col)
		line->size = MIN(line->size, terminal.ws_col - 1U);
	/* Ending at the left edge lets a command's own output overwrite it. */
	fprintf(stderr, ERASE_LINE "%s\r", buffer__string(line));
	status_shown = true;
}

static void show_line(struct buffer *line)
{
	if (receiver)
		receiver(buffer__string(line));
	else
		fprintf(stderr, "%s%s\n", status_shown ? ERASE_LINE : "", buffer__string(line));
	status_shown = false;
}

static PRINTF_LIKE(3, 0) void say(void (*show)(struct buffer *), const char *prefix,
				  const char *format, va_list arguments)
{
	const int saved_errno = errno;
	AUTO(buffer__free) struct buffer line = { 0 };
	char *text;

	if (vasprintf(&text, format, arguments) < 0)
		memory_exhausted();
	buffer__add_string(&line, prefix);
	text_add_printable(&line, text);
	free(text);
	pthread_mutex_lock(&lock);
	show(&line);
	pthread_mutex_unlock(&lock);
	errno = saved_errno;
}

#define SAY(show, prefix, format)                     \
	do {                                          \
		va_list arguments;                    \
		va_start(arguments, format);          \
		say(show, prefix, format, arguments); \
		va_end(arguments);                    \
	} while (0)

void log_info(const char *format, ...)
{
	if (!is_quiet)
		SAY(show_line, "bpfthr: ", format);
}

void log_warning(const char *format, ...)
{
	SAY(show_line, "bpfthr: warning: ", format);
}

void log_debug(const char *format, ...)
{
	if (getenv("BPFTHR_DEBUG"))
		SAY(show_line, "bpfthr: debug: ", format);
}

void log_failure(const char *format, ...)
{
	if (!is_hushed || getenv("BPFTHR_DEBUG"))
		SAY(show_line, "bpfthr: error: ", format);
}

void log_be_quiet(void)
{
	is_quiet = true;
}

void log_hush_failures(bool hush)
{
	is_hushed = hush;
}

void log_status(const char *format, ...)
{
	if (!is_quiet)
		SAY(show_status, "bpfthr: ", format);
}

void log_clear_status(void)
{
	pthread_mutex_lock(&lock);
	if (status_shown)
		fputs(ERASE_LINE, stderr);
	status_shown = false;
	pthread_mutex_unlock(&lock);
}

void log_redirect(void (*receive)(const char *line))
{
	pthread_mutex_lock(&lock);
	receiver = receive;
	pthread_mutex_unlock(&lock);
}
