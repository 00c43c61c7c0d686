#include "base/units.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/macros.h"

#define DIGITS "0123456789"
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

struct unit {
	const char *spellings; /* Each has a space on both sides. */
	uint64_t scale;
};

static const struct unit time_units[] = {
	{ "  s sec second seconds ", SECOND },
	{ " ns ", 1 },
	{ " us ", MICROSECOND },
	{ " ms ", MILLISECOND },
	{ " m min minute minutes ", MINUTE },
	{ " h hr hour hours ", HOUR },
	{ " d day days ", DAY },
	{ " w week weeks ", 7 * DAY },
	{ 0 },
};

static const struct unit size_units[] = {
	{ "  b ", 1 },	       { " k kb kib ", KIB },	     { " m mb mib ", MIB },
	{ " g gb gib ", GIB }, { " t tb tib ", 1024 * GIB }, { 0 },
};

bool units_parse_count(const char *text, uint64_t *count)
{
	if (!*text || text[strspn(text, DIGITS)])
		return false;
	errno = 0;
	*count = strtoull(text, NULL, 10);
	return errno == 0;
}

/* Adds one number with its unit to `total`; returns what follows, or NULL. */
static const char *add_term(const char *text, const struct unit *units, bool needs_unit,
			    long double *total)
{
	long double value = 0, divisor = 1;
	const char *start = text;

	for (; isdigit((unsigned char)*text); text++)
		value = 10 * value + (*text - '0');
	if (*text == '.' && isdigit((unsigned char)text[1]))
		for (text++; isdigit((unsigned char)*text); text++, divisor *= 10)
			value = 10 * value + (*text - '0');
	if (text == start)
		return NULL;
	text += *text == ' ';

	char word[16];
	int length = 0;

	while (length < 10 && isalpha((unsigned char)text[length]))
		length++;
	if (!length && (needs_unit || *text))
		return NULL;
	snprintf(word, sizeof(word), " %.*s ", length, text);
	for (; units->spellings; units++)
		if (strcasestr(units->spellings, word)) {
			*total += value * units->scale / divisor;
			return text + length;
		}
	return NULL;
}

static bool parse_terms(const char *text, const struct unit *units, uint64_t *result)
{
	long double total = 0;

	text = add_term(text, units, false, &total);
	while (text && *text && units == time_units)
		text = add_term(text + (*text == ' '), units, true, &total);
	if (!text || *text || !(total < INT64_MAX))
		return false;
	*result = (uint64_t)(total + 0.5L);
	return true;
}

/* It is a month to systemd, and a minute to programs that ignore case. */
static bool has_capital_m(const char *text)
{
	for (const char *at = text; (at = strchr(at, 'M')); at++)
		if (at > text && strchr(DIGITS " ", at[-1]) && !isalpha((unsigned char)at[1]))
			return true;
	return false;
}

bool units_parse_duration(const char *text, uint64_t *ns)
{
	return !has_capital_m(text) && parse_terms(text, time_units, ns);
}

const char *units_duration_hint(const char *text)
{
	return has_capital_m(text) ? " M is ambiguous: write m for minutes, or 30d for a month."
				   : "";
}

bool units_parse_size(const char *text, uint64_t *bytes)
{
	return parse_terms(text, size_units, bytes);
}

static PRINTF_LIKE(1, 2) struct short_text formatted(const char *format, ...)
{
	struct short_text result;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(result.text, sizeof(result.text), format, arguments);
	va_end(arguments);
	return result;
}

struct short_text units_count(uint64_t count)
{
	if (count < 1000)
		return formatted("%" PRIu64, count);
	return formatted("%s,%03" PRIu64, units_count(count / 1000).text, count % 1000);
}

struct short_text units_duration(uint64_t ns)
{
	if (ns && ns < MILLISECOND)
		return formatted("%.0f us", (double)ns / MICROSECOND);
	if (ns < SECOND)
		return formatted("%.*f ms", ns && ns < 10 * MILLISECOND, (double)ns / MILLISECOND);
	if (ns < 2 * MINUTE)
		return formatted("%.2f s", (double)ns / SECOND);
	if (ns < HOUR)
		return formatted("%" PRIu64 "m%02" PRIu64 "s", ns / MINUTE, ns % MINUTE / SECOND);
	return formatted("%" PRIu64 "h%02" PRIu64 "m", ns / HOUR, ns % HOUR / MINUTE);
}

struct short_text units_size(uint64_t bytes)
{
	if (bytes < KIB)
		return formatted("%" PRIu64 " B", bytes);
	if (bytes < MIB)
		return formatted("%.0f KiB", (double)bytes / KIB);
	if (bytes < GIB)
		return formatted("%.1f MiB", (double)bytes / MIB);
	return formatted("%.1f GiB", (double)bytes / GIB);
}

struct short_text units_share(uint64_t part, uint64_t whole)
{
	if (!part || !whole)
		return formatted("0%%");
	if (part == whole)
		return formatted("100%%");
	const double percent = 100.0 * (double)part / (double)whole;

	if (percent < 0.05)
		return formatted("<0.1%%");
	return formatted("%.1f%%", part < whole ? MIN(percent, 99.9) : percent);
}
