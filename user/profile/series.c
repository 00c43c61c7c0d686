#include "profile/series.h"

#include <string.h>

#include "base/memory.h"

/* A # is a decimal digit, and a % a hexadecimal one. */
static const char pattern[] = "bpfthr-########T######.###Z-%%%%%%%%.data";

char *series_name__format(struct series_name name)
{
	const time_t seconds = (time_t)(name.start_unix_ns / SECOND);
	struct tm fields;
	char time[32];

	strftime(time, sizeof(time), "%Y%m%dT%H%M%S", gmtime_r(&seconds, &fields));
	return string_format("bpfthr-%s.%03uZ-%08x.data", time,
			     (unsigned)(name.start_unix_ns % SECOND / MILLISECOND), name.series);
}

static bool matches_pattern(const char *text)
{
	for (size_t i = 0; i < sizeof(pattern); i++) {
		const bool is_digit = text[i] >= '0' && text[i] <= '9';
		const bool is_hex = is_digit || (text[i] >= 'a' && text[i] <= 'f');

		if (pattern[i] == '#'	? !is_digit
		    : pattern[i] == '%' ? !is_hex
					: text[i] != pattern[i])
			return false;
	}
	return true;
}

/* The next `count` digits, after whatever separates them from the last. */
static int next_number(const char **text, int count)
{
	int number = 0;

	while (**text < '0' || **text > '9')
		(*text)++;
	while (count-- > 0)
		number = 10 * number + *(*text)++ - '0';
	return number;
}

bool series_name__parse(const char *text, struct series_name *name)
{
	struct tm fields = { 0 };

	if (!matches_pattern(text))
		return false;
	fields.tm_year = next_number(&text, 4) - 1900;
	fields.tm_mon = next_number(&text, 2) - 1;
	fields.tm_mday = next_number(&text, 2);
	fields.tm_hour = next_number(&text, 2);
	fields.tm_min = next_number(&text, 2);
	fields.tm_sec = next_number(&text, 2);
	name->start_unix_ns = timegm(&fields) * SECOND + next_number(&text, 3) * MILLISECOND;
	name->series = strtoul(text + strlen("Z-"), NULL, 16);
	return true;
}
