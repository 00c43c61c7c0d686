/* Quantities as people write them. The parsers take the whole text, and log nothing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Plain decimal digits. */
bool units_parse_count(const char *text, uint64_t *count);
/* "10" (seconds), "1.5s", "200ms", "5m", "2h", "7d", "4w", "1h30m". "1M" is refused. */
bool units_parse_duration(const char *text, uint64_t *ns);
/* What to append to the refusal of a text with durations in it: a space and a sentence, or "". */
const char *units_duration_hint(const char *text);
/* "4096", "64K", "1.5G", "10MB", "10 MiB"; all are powers of 1024. */
bool units_parse_size(const char *text, uint64_t *bytes);

/* Returned by value, so `units_size(n).text` can be an argument of printf. */
struct short_text {
	char text[32];
};

struct short_text units_count(uint64_t count); /* 12,345 */
struct short_text units_duration(uint64_t ns); /* 850 ms, 3.20 s, 2h05m */
struct short_text units_size(uint64_t bytes);  /* 1.5 MiB */
/* One decimal. Only all is "100%", and only none is "0%". */
struct short_text units_share(uint64_t part, uint64_t whole);
