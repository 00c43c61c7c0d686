#include "query/measure.h"

#include <stdio.h>

#include "base/clock.h"

static const struct {
	const char *key, *suffix, *column_title;
	const char *link; /* Between a value and what it is of. */
	struct short_text (*text)(uint64_t value);
} units[] = {
	[UNIT_NANOSECONDS] = { "nanoseconds", "ns", "CPU ms", " of ", units_duration },
	[UNIT_COUNT] = { "count", "count", "count", " ", units_count },
	[UNIT_BYTES] = { "bytes", "bytes", "bytes", " ", units_size },
	[UNIT_SAMPLES] = { "count", "count", "samples", " samples of ", units_count },
	[UNIT_UNKNOWN] = { "unknown", "value", "value", " unknown units of ", units_count },
};

uint32_t cpu_event_of(const struct profile *profile)
{
	for (uint32_t event = FIRST_EVENT; event < profile->events.count; event++)
		if (profile->events.items[event].unit == UNIT_NANOSECONDS)
			return event;
	return 0;
}

struct measure measure_of(const struct profile *profile, enum measure_kind kind, uint32_t event)
{
	const uint32_t cpu_event = cpu_event_of(profile);

	if (kind == MEASURE_OFF_CPU)
		event = WAITS_EVENT;
	else if (!event)
		event = kind == MEASURE_WALL ? cpu_event : FIRST_EVENT;
	/* A file may be cut off before it names its events. */
	if (event >= profile->events.count)
		return (struct measure){ kind, event, UNIT_NANOSECONDS, true, "cpu-clock" };
	return (struct measure){
		.kind = kind,
		.event = event,
		.unit = profile->events.items[event].unit,
		.is_cpu = event && event == cpu_event && kind != MEASURE_WALL,
		.name = profile->events.items[event].name,
	};
}

struct measure measure_of_event(const struct profile *profile, uint32_t event)
{
	return measure_of(profile, event == WAITS_EVENT ? MEASURE_OFF_CPU : MEASURE_EVENT, event);
}

const char *measure__key(const struct measure *measure)
{
	if (measure->kind == MEASURE_OFF_CPU || measure->kind == MEASURE_WALL)
		return measure->kind == MEASURE_WALL ? "wall" : "off_cpu";
	return measure->is_cpu ? "cpu" : measure->name;
}

const char *measure__title(const struct measure *measure)
{
	if (measure->kind == MEASURE_OFF_CPU || measure->kind == MEASURE_WALL)
		return measure->kind == MEASURE_WALL ? "wall time" : "waiting time";
	return measure->is_cpu ? "CPU time" : measure->name;
}

const char *measure__column_title(const struct measure *measure)
{
	if (measure->kind == MEASURE_OFF_CPU || measure->kind == MEASURE_WALL)
		return measure->kind == MEASURE_WALL ? "wall ms" : "wait ms";
	return units[measure->unit].column_title;
}

char *measure__describe(const struct measure *measure, uint64_t value)
{
	const bool is_one_sample = measure->unit == UNIT_SAMPLES && value == 1;

	return string_format("%s%s%s", unit_text(measure->unit, value).text,
			     is_one_sample ? " sample of " : units[measure->unit].link,
			     measure__title(measure));
}

static void add_names(const struct profile *profile, const struct measure *but, struct buffer *out)
{
	const char *separator = "";

	for (uint32_t i = FIRST_EVENT; i <= profile->events.count; i++) {
		const uint32_t event = i % profile->events.count; /* The waits come last. */

		if (!is_recorded(profile, event) || (but && measure__takes(but, event)))
			continue;
		buffer__format(out, "%s%s", separator, profile->events.items[event].name);
		separator = ", ";
	}
}

void events_add_names(const struct profile *profile, struct buffer *out)
{
	add_names(profile, NULL, out);
}

char *measure__mention_others(const struct measure *measure, const struct profile *profile)
{
	AUTO(buffer__free) struct buffer names = { 0 };

	add_names(profile, measure, &names);
	if (!names.size || profile->events.count <= FIRST_EVENT + 1)
		return NULL;
	return string_format("Also recorded: %s. Choose with --event.", buffer__string(&names));
}

const char *unit_key(enum unit unit)
{
	return units[unit].key;
}

struct short_text unit_suffixed(enum unit unit, const char *key)
{
	struct short_text result;

	snprintf(result.text, sizeof(result.text), "%s_%s", key, units[unit].suffix);
	return result;
}

struct short_text unit_text(enum unit unit, uint64_t value)
{
	return units[unit].text(value);
}

struct short_text unit_cell(enum unit unit, uint64_t value)
{
	if (unit != UNIT_NANOSECONDS)
		return unit_text(unit, value);
	struct short_text result =
		units_count(value / MILLISECOND + (value % MILLISECOND >= MILLISECOND / 2));

	if (value && value < 10 * MILLISECOND)
		snprintf(result.text, sizeof(result.text), "%.1f", (double)value / MILLISECOND);
	return result;
}

struct short_text unit_rate(enum unit unit, uint64_t value, uint64_t ns)
{
	const unsigned __int128 rate = ((unsigned __int128)value * SECOND + ns / 2) / MAX(ns, 1);
	struct short_text result;

	if (unit == UNIT_NANOSECONDS)
		snprintf(result.text, sizeof(result.text), "%.2f cores",
			 (double)value / (double)MAX(ns, 1));
	else
		snprintf(result.text, sizeof(result.text), "%.28s/s",
			 value && !rate ? "<1" : unit_text(unit, MIN(rate, UINT64_MAX)).text);
	return result;
}
