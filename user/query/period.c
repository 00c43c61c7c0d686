#include "query/period.h"

#include <ctype.h>
#include <errno.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"

enum {
	DAY_SECONDS = 24 * 3600,
	NOT_A_TIME = 1,
};

/* A date and time as a clock shows them. */
struct clock_time {
	time_t shown; /* In seconds, as if that clock were in UTC. */
	uint64_t fraction_ns;
	bool has_day, has_time, has_zone;
	long zone_offset;
};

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
	if (strncasecmp(text, "today", strlen("today")) == 0)
		return text + strlen("today");
	if (strncasecmp(text, "yesterday", strlen("yesterday")) == 0) {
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

static struct tm local_date(time_t seconds)
{
	struct tm date = { .tm_zone = "" };

	localtime_r(&seconds, &date);
	return date;
}

/* Only the local zone's names, since in the world one name may stand for several offsets. */
static bool find_zone(const char *name, struct clock_time *time)
{
	if (!strcasecmp(name, "UTC") || !strcasecmp(name, "GMT") || !strcasecmp(name, "Z"))
		return true;
	for (time_t months = 0; months <= 12; months++) {
		const struct tm date = local_date(time->shown + (months % 2 ? months : -months) *
									15 * DAY_SECONDS);

		time->zone_offset = date.tm_gmtoff;
		if (strcasecmp(name, date.tm_zone) == 0)
			return true;
	}
	return false;
}

static int read_zone(const char *text, const char *zone, struct clock_time *time)
{
	const char *name = zone + strspn(zone, " ");
	const size_t capitals = strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
	struct tm date = { 0 };

	time->has_zone = *name;
	if (!*name || (isalpha((unsigned char)*name) && find_zone(name, time)))
		return 0;
	if (capitals > 2 && !name[capitals])
		return log_error(
			-EINVAL,
			"\"%s\" names a zone that is not the local one, %s. Give an offset such as +02:00 in its place, or set TZ.",
			text, local_date(time->shown).tm_zone);
	const char *rest = take_fields(name, "%z", &date);

	time->zone_offset = date.tm_gmtoff;
	return rest && !*rest ? 0 : NOT_A_TIME;
}

static int read_clock_time(const char *text, uint64_t now, uint64_t after, struct clock_time *time)
{
	struct tm date = local_date((time_t)(now / SECOND));
	const char *rest = take_day(text, &date);

	*time = (struct clock_time){ .has_day = rest, .has_time = !rest || *rest };
	if (!rest && after)
		date = local_date((time_t)(after / SECOND));
	date.tm_hour = date.tm_min = date.tm_sec = 0;
	if (time->has_time)
		rest = take_time_of_day(rest ? rest + (*rest == 'T') : text, &date,
					&time->fraction_ns);
	time->shown = timegm(&date);
	return rest ? read_zone(text, rest, time) : NOT_A_TIME;
}

/* When a clock shows it, earliest first: never if it was skipped, and twice if the clock was put
 * back over it. Returns how many times. */
static int moments_of(struct clock_time time, time_t moments[2])
{
	int count = 0;

	moments[0] = time.shown - time.zone_offset;
	if (time.has_zone)
		return 1;
	for (time_t side = -1; side <= 1; side += 2) {
		const long offset = local_date(time.shown + side * DAY_SECONDS).tm_gmtoff;
		const time_t moment = time.shown - offset;

		/* A day whose midnight was skipped begins with the change. */
		if (side < 0)
			moments[0] = moment;
		if (local_date(moment).tm_gmtoff == offset && (!count || moments[0] != moment))
			moments[count++] = moment;
	}
	return time.has_time ? count : 1;
}

/* For a time with no day: the first after `after` or, if that is 0, the last up to `now`. In
 * another zone, that can be two days from the local date. */
static int nearest_moments_of(struct clock_time time, uint64_t now, uint64_t after,
			      time_t moments[2])
{
	const time_t shown = time.shown, step = after ? 1 : -1;

	for (time_t days = -2 * step; days != 3 * step; days += step) {
		int kept = 0;

		time.shown = shown + days * DAY_SECONDS;
		for (int i = 0, count = moments_of(time, moments); i < count; i++) {
			const uint64_t start = moments[i] * SECOND;

			if (after ? start + time.fraction_ns > after : start <= now)
				moments[kept++] = moments[i];
		}
		/* An end is in the same pass of the clock as its start. */
		if (kept == 2 && after &&
		    moments[0] - (time_t)(after / SECOND) < moments[1] - moments[0])
			return 1;
		if (kept)
			return kept;
	}
	return 0;
}

/* Logs a failure, but not NOT_A_TIME. */
static int parse_clock_time(const char *text, uint64_t now, uint64_t after, uint64_t *moment)
{
	struct clock_time time;
	time_t moments[2];
	const int error = read_clock_time(text, now, after, &time);

	if (error)
		return error;
	const int count = time.has_day ? moments_of(time, moments)
				       : nearest_moments_of(time, now, after, moments);

	if (!count)
		return log_error(
			-EINVAL,
			"\"%s\" does not exist in this time zone, because the clocks were put forward. Give another time, or add its zone.",
			text);
	if (count > 1)
		return log_error(
			-EINVAL,
			"\"%s\" occurred twice in this time zone, because the clocks were put back. Add %s for the first time, or %s for the second.",
			text, local_date(moments[0]).tm_zone, local_date(moments[1]).tm_zone);
	*moment = moments[0] * SECOND + time.fraction_ns;
	return moments[0] > 0 && moments[0] < (int64_t)(INT64_MAX / SECOND) ? 0 : NOT_A_TIME;
}

static int parse_moment(const char *text, uint64_t now, uint64_t after, uint64_t *moment)
{
	*moment = 0;
	if (!text || !*text)
		return 0;
	if (strcasecmp(text, "now") == 0) {
		*moment = now;
		return 0;
	}
	if ((*text == '@' && units_parse_duration(text + 1, moment) && *moment) ||
	    parse_time_ago(text, now, moment))
		return 0;
	const int result = parse_clock_time(text, now, after, moment);

	if (result != NOT_A_TIME)
		return result;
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

	if (!dots || dots[2] == '.' || strcmp(range, "..") == 0)
		return log_error(
			-EINVAL,
			"\"%s\" is not a period. Give two times with two dots between them, such as 03:00..03:10 or 20m..10m.",
			range);
	AUTO_FREE char *since = string_copy_n(range, dots - range);

	return period_parse(since, dots + 2, now_unix_ns, period);
}
