/*
 * Messages for the user, one line each on stderr, from any thread. The whole line is made
 * printable, so arguments may be untrusted.
 *
 * A failure is logged once, where its cause is known, with the fix: "cannot open x: Permission
 * denied. Run with sudo." Callers pass the negative errno on in silence.
 */
#pragma once

#include <stdbool.h>

#include "base/macros.h"

PRINTF_LIKE(1, 2) void log_info(const char *format, ...);
PRINTF_LIKE(1, 2) void log_warning(const char *format, ...);
/* Only when BPFTHR_DEBUG is set in the environment. */
PRINTF_LIKE(1, 2) void log_debug(const char *format, ...);
PRINTF_LIKE(1, 2) void log_failure(const char *format, ...);

/* Logs, and is `error`, a negative errno: `return log_error(-EINVAL, ...)`. */
#define log_error(error, ...)             \
	({                                \
		int error_ = (error);     \
		log_failure(__VA_ARGS__); \
		error_;                   \
	})

/* From now on, only warnings and failures are shown. Call it before any thread starts. */
void log_be_quiet(void);
/* While set, this thread's failures are only for debugging: it is trying what may well fail. */
void log_hush_failures(bool hush);

/* A line that the next one replaces; nothing unless stderr is a terminal. */
PRINTF_LIKE(1, 2) void log_status(const char *format, ...);
void log_clear_status(void);

/* Sends lines to `receive` instead, as a full-screen view needs; NULL restores stderr. */
void log_redirect(void (*receive)(const char *line));
