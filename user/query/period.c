#include "query/period.h"

#include <ctype.h>
#include <errno.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"

static bool parse_time_ago(const char *text, uint64_t now, uint64_t *moment)
{
	const char *ago = strstr(text, " ago");
	const size_t length = ago && !ago[4] ? (size_t)(ago - text) : strlen(text);
	AUTO_FREE char *duration = string_copy_n(text, length);
	uint64_t ns;

	/* A bare number could as well be meant as an hour or a year. */
	if (!length || !isalpha((unsigned char)text[length - 1]) ||
	    !units_parse_duration(duration + (*duration == '-'), &ns))
		return false;
	*moment = now - MIN(ns, now - 1);
	return true;
}

/* These return what follows, or NULL, and change `date` only on success. */
static const char *take_fields(const char *text, const char *format, struct tm *date)
{
	struct tm parsed = *date;
	const char *rest = strptime(text, format, &parsed);

	if (rest)
		*date = parsed;
	return rest;
}

static const char *take_day(const char *text, struct tm *date)
{
	if (strncmp(text, "today", strlen("today")) == 0)
		return text + strlen("today");
	if (strncmp(text, "yesterday", strlen("yesterday")) == 0) {
		date->tm_mday--;
		return text + strlen("yesterday");
	}
	struct tm parsed = { 0 };
	const char *rest = take_fields(text, "%Y-%m-%d", &parsed);
	const int day = parsed.tm_mday;

	/* timegm would carry the 30th of February into March. */
	if (!rest || timegm(&parsed) < 0 || parsed.tm_mday != day)
		return NULL;
	*date = parsed;
	return rest;
}

static const char *take_time_of_day(const char *text, struct tm *date, uint64_t *fraction_ns)
{
	const char *rest = take_fields(text, "%H:%M:%S", date);

	if (!rest)
		return take_fields(text, "%H:%M", date);
	if (*rest == '.')
		for (uint64_t scale = SECOND / 10; isdigit((unsigned char)*++rest); scale /= 10)
			*fraction_ns += scale * (*rest - '0');
	return rest;
}

/* Also by the name that reports show. `has_zone` stays false for the local one. */
static const char *take_zone(const char *text, struct tm *date, bool *has_zone)
{
	const char *name = text + strspn(text, " ");
	const bool is_universal = strcmp(name, "UTC") == 0 || strcmp(name, "GMT") == 0;

	if (!*text || (!is_universal && isalpha((unsigned char)*name) &&
		       (strcmp(name, tzname[0]) == 0 || strcmp(name, tzname[1]) == 0)))
		return "";
	*has_zone = true;
	return take_fields(is_universal ? "+00" : text, "%z", date);
}

static int64_t seconds_of(struct tm date, bool has_zone, int days_later)
{
	const long offset = date.tm_gmtoff;

	date.tm_mday += days_later;
	date.tm_isdst = -1;
	return has_zone ? timegm(&date) - offset : mktime(&date);
}

/* For a time with no day: to the first after `after` or, if that is 0, the last up to `now`. In
 * another zone, that can be two days from the local date. */
static int days_to_nearest(struct tm date, bool has_zone, uint64_t fraction_ns, uint64_t now,
			   uint64_t after)
{
	const int step = after ? 1 : -1;
	int days = -2 * step;

	for (; days != 2 * step; days += step) {
		const uint64_t start = seconds_of(date, has_zone, days) * SECOND;

		if (after ? start + fraction_ns > after : start <= now)
			break;
	}
	return days;
}

static bool parse_clock_time(const char *text, uint64_t now, uint64_t after, uint64_t *moment)
{
	const time_t base = (time_t)((after ?: now) / SECOND), today = (time_t)(now / SECOND);
	uint64_t fraction_ns = 0;
	struct tm date;

	localtime_r(&today, &date);
	const char *after_day = take_day(text, &date);

	if (!after_day)
		localtime_r(&base, &date);
	date.tm_hour = date.tm_min = date.tm_sec = 0;
	const char *rest = after_day;

	if (!after_day || *after_day)
		rest = take_time_of_day(after_day ? after_day + (*after_day == 'T') : text, &date,
					&fraction_ns);
	bool has_zone = false;

	if (rest)
		rest = take_zone(rest, &date, &has_zone);
	if (!rest || *rest)
		return false;
	const int days = after_day ? 0 : days_to_nearest(date, has_zone, fraction_ns, now, after);
	const int64_t seconds = seconds_of(date, has_zone, days);

	*moment = seconds * SECOND + fraction_ns;
	return seconds > 0 && seconds < (int64_t)(INT64_MAX / SECOND);
}

static int parse_moment(const char *text, uint64_t now, uint64_t after, uint64_t *moment)
{
	*moment = 0;
	if (!text || !*text)
		return 0;
	if (strcmp(text, "now") == 0) {
		*moment = now;
		return 0;
	}
	if ((*text == '@' && units_parse_duration(text + 1, moment) && *moment) ||
	    parse_time_ago(text, now, moment) || parse_clock_time(text, now, after, moment))
		return 0;
	return log_error(
		-EINVAL,
		"\"%s\" is not a time. Give one such as 03:12, \"2025-06-01 03:12:30\" or, for ten minutes ago, 10m.%s",
		text, units_duration_hint(text));
}

int period_parse(const char *since, const char *until, uint64_t now_unix_ns,
		 struct profile_period *period)
{
	const int error =
		parse_moment(since, now_unix_ns, 0, &period->since)
			?: parse_moment(until, now_unix_ns, period->since, &period->until);

	if (!error && period->until && period->until <= period->since)
		return log_error(
			-EINVAL,
			"the period from \"%s\" until \"%s\" is empty: its end must come after its start.",
			since, until);
	return error;
}

int period_parse_range(const char *range, uint64_t now_unix_ns, struct profile_period *period)
{
	const char *dots = strstr(range, "..");

	if (!dots || strcmp(range, "..") == 0)
		return log_error(
			-EINVAL,
			"\"%s\" is not a period. Give one such as 03:00..03:10 or 20m..10m.",
			range);
	AUTO_FREE char *since = string_copy_n(range, dots - range);

	return period_parse(since, dots + 2, now_unix_ns, period);
}
