/* Making untrusted bytes safe to show. Each function appends to `out`. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

enum {
	REPLACEMENT_CHARACTER = 0xfffd
};

/* The character at `*text`, which then moves past it. An invalid byte is U+FFFD; the terminator
 * is 0 and is not passed. */
uint32_t text_next_character(const char **text);
void text_add_character(struct buffer *out, uint32_t character);

/* Invalid UTF-8 becomes U+FFFD; every other character is kept. */
void text_add_valid(struct buffer *out, const char *text);
/* For a terminal: controls, direction marks and invalid bytes become visible escapes (\x1b). */
void text_add_printable(struct buffer *out, const char *text);
/* A quoted JSON string, also safe inside an HTML script element; `null` for NULL. */
void text_add_json(struct buffer *out, const char *text);
