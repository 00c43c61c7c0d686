#include "view/info.h"

#include <inttypes.h>

#include "query/holdings.h"
#include "query/words.h"
#include "view/advice.h"
#include "view/json_parts.h"

enum {
	VALUE_COLUMN = 12
};

static struct page *field(struct page *page, const char *label)
{
	page__add(page, STYLE_HEADING, "%s", label);
	page__pad(page, VALUE_COLUMN);
	return page;
}

static void print_sampling(const struct profile *profile, struct page *page)
{
	AUTO(buffer__free) struct buffer events = { 0 };

	for (size_t i = FIRST_EVENT; i < profile->events.count; i++) {
		const struct profile_event *event = &profile->events.items[i];

		if (is_memory_event(profile, i))
			buffer__format(&events, "%s %s, ", event->name,
				       event->period ? "for every call" : "sampled by bytes");
		else if (event->rate_hz || !event->period)
			buffer__format(&events, "%s at %" PRIu32 " Hz, ", event->name,
				       event->rate_hz);
		else
			buffer__format(&events, "%s every %s, ", event->name,
				       unit_text(event->unit, event->period).text);
	}
	page__prose(field(page, "Sampling"), STYLE_PLAIN, "%s%swith a buffer of %s",
		    buffer__string(&events), profile->recording.off_cpu ? "and waits, " : "",
		    units_size(profile->recording.ring_bytes).text);
}

static void print_samples(const struct query *query, const struct profile_totals *totals,
			  struct page *page)
{
	const char *label = "Samples";

	for (uint32_t event = FIRST_EVENT; event < query->profile->events.count; event++) {
		const struct measure measure = measure_of_event(query->profile, event);
		const struct event_total *total = &totals->by_event[event - FIRST_EVENT];
		AUTO_FREE char *value = measure__describe(&measure, total->value);

		if (!measure__takes(&query->measure, event))
			continue;
		page__prose(field(page, label), STYLE_PLAIN, "%s: %s, %s%s",
			    units_count(total->samples).text, value,
			    unit_rate(measure.unit, total->value, query__recorded_ns(query)).text,
			    measure.unit == UNIT_NANOSECONDS ? " busy" : "");
		label = "";
	}
}

static void print_origin(const struct query *query, const char *path, struct page *page)
{
	const struct profile *profile = query->profile;
	const struct profile_recording *recording = &profile->recording;

	page__prose(field(page, "Profile"), STYLE_PLAIN,
		    "%s: %s in %" PRIu32 " file%s, format %" PRIu32 ", by bpfthr %s", path,
		    units_size(profile->file_bytes).text, profile->file_count,
		    plural_s(profile->file_count), profile->format_version, recording->version);
	page__add_fitted(field(page, "Target"), STYLE_PLAIN, recording->target,
			 page->limit - VALUE_COLUMN);
	page__end_line(page);
	page__prose(field(page, "Host"), STYLE_PLAIN, "%s: Linux %s, %s, %" PRIu32 " CPU%s",
		    recording->host, recording->kernel, recording->architecture,
		    recording->cpu_count, plural_s(recording->cpu_count));
	page__prose(field(page, "Time"), STYLE_PLAIN, "%s from %s",
		    units_duration(query->end - query->start).text,
		    clock_time_text(query__start_unix_ns(query)).text);
	print_sampling(profile, page);
	page__prose(field(page, "Own cost"), STYLE_PLAIN, "%s of CPU, %s of memory",
		    units_duration(profile->counters.own_cpu_ns).text,
		    units_size(profile->counters.own_peak_bytes).text);
}

static void print_waits(const struct sample_stats *stats, struct page *page)
{
	AUTO(buffer__free) struct buffer kinds = { 0 };

	for (unsigned kind = 0; kind < WAIT_KIND_COUNT; kind++)
		if (stats->activity_ns[kind])
			buffer__format(&kinds, "%s%s %s", kinds.size ? ", " : ": ",
				       activity_key(kind),
				       units_duration(stats->activity_ns[kind]).text);
	page__prose(field(page, "Waits"), STYLE_PLAIN, "%s%s",
		    units_count(stats->totals.waits).text, buffer__string(&kinds));
}

static void print_stacks(const char *label, const uint64_t by_end[STACK_END_COUNT],
			 struct page *page)
{
	const uint64_t stacks = user_stack_count(by_end);

	page__prose(field(page, label), STYLE_PLAIN, "%s of %s whole (%s)",
		    units_count(by_end[STACK_WHOLE]).text, units_count(stacks).text,
		    units_share(by_end[STACK_WHOLE], stacks).text);
	for (enum stack_end end = STACK_WHOLE + 1; end < STACK_END_COUNT; end++)
		if (by_end[end])
			page__prose(field(page, ""), STYLE_PLAIN, "%s %s %s",
				    units_count(by_end[end]).text,
				    stack_end__is_cut(end) ? "cut:" : "more with",
				    stack_end_title(end));
}

static void print_contents(const struct query *query, const struct sample_stats *stats,
			   struct page *page)
{
	const struct profile_totals *totals = &stats->totals;

	print_samples(query, totals, page);
	if (query->profile->recording.off_cpu && measure__has_waits(&query->measure))
		print_waits(stats, page);
	page__prose(field(page, "Sampled"), STYLE_PLAIN,
		    "%zu process%s, %zu thread%s, %zu container%s", stats->processes,
		    stats->processes == 1 ? "" : "es", stats->threads, plural_s(stats->threads),
		    stats->containers, plural_s(stats->containers));
	if (totals->samples)
		print_stacks("Stacks", totals->samples_by_end, page);
	if (totals->waits)
		print_stacks("Wait stacks", totals->waits_by_end, page);
	if (totals->samples || totals->waits)
		page__prose(field(page, "Frames"), STYLE_PLAIN, "%s named",
			    units_share(totals->named_frames, totals->frames).text);
}

static void print_loss(const struct profile_counters *counters, struct page *page)
{
	page__prose(field(page, "Lost"), STYLE_PLAIN, "%s of %s samples",
		    units_count(profile_counters__lost_samples(counters)).text,
		    units_count(counters->seen_samples).text);
	for (enum loss_cause cause = 0; cause < LOSS_CAUSE_COUNT; cause++)
		if (counters->lost[cause])
			page__prose(field(page, ""), STYLE_PLAIN, "%s %s%s %s",
				    units_count(counters->lost[cause]).text,
				    loss_words_of(cause).thing, plural_s(counters->lost[cause]),
				    loss_words_of(cause).fate);
}

int info_print(struct query *query, const char *path, struct page *page)
{
	AUTO(advice__free) struct advice advice = { 0 };
	struct sample_stats stats;
	const int error = sample_stats__of_query(query, &stats);

	if (error)
		return error;
	advice__gather_for_query(&advice, query, &stats);
	print_origin(query, path, page);
	print_contents(query, &stats, page);
	print_loss(&query->profile->counters, page);
	if (advice.items.count)
		page__end_line(page);
	advice__print(&advice, page, SIZE_MAX);
	return 0;
}

static void add_origin_json(const struct query *query, struct json *json)
{
	const struct profile *profile = query->profile;
	const struct profile_recording *recording = &profile->recording;

	json__count(json, "files", profile->file_count);
	json__count(json, "bytes", profile->file_bytes);
	json__count(json, "format_version", profile->format_version);
	json__bool(json, "finished", profile->finished);
	json__string(json, "version", recording->version);
	json__string(json, "target", recording->target);
	json__string(json, "host", recording->host);
	json__string(json, "kernel", recording->kernel);
	json__string(json, "architecture", recording->architecture);
	json__count(json, "cpus", recording->cpu_count);
	json__string(json, "event", measure_of_event(profile, FIRST_EVENT).name);
	json__count(json, "rate_hz", recording->rate_hz);
	json__count(json, "buffer_bytes", recording->ring_bytes);
	json__bool(json, "off_cpu", recording->off_cpu);
	json__count(json, "start", query->start);
	json__count(json, "end", query->end);
	json__count(json, "start_unix_ns", query__start_unix_ns(query));
	json__count(json, "duration_ns", query->end - query->start);
	json__count(json, "own_cpu_ns", profile->counters.own_cpu_ns);
	json__count(json, "own_peak_bytes", profile->counters.own_peak_bytes);
}

static void add_stacks_json(const char *key, const uint64_t by_end[STACK_END_COUNT],
			    struct json *json)
{
	json__begin_object(json, key);
	for (enum stack_end end = 0; end < STACK_END_COUNT; end++)
		json__count(json, stack_end_key(end), by_end[end]);
	json__end_object(json);
}

static void add_events_json(const struct query *query, const struct profile_totals *totals,
			    struct json *json)
{
	json__begin_array(json, "events");
	for (uint32_t event = FIRST_EVENT; event < query->profile->events.count; event++) {
		const struct measure measure = measure_of_event(query->profile, event);

		if (!measure__takes(&query->measure, event))
			continue;
		json__begin_object(json, NULL);
		json__event(json, &measure);
		json__known_count(json, "period", query->profile->events.items[event].period);
		json__known_count(json, "rate_hz", query->profile->events.items[event].rate_hz);
		json__count(json, "samples", totals->by_event[event - FIRST_EVENT].samples);
		json__count(json, "value", totals->by_event[event - FIRST_EVENT].value);
		json__end_object(json);
	}
	json__end_array(json);
}

static void add_contents_json(const struct sample_stats *stats, struct json *json)
{
	const struct profile_totals *totals = &stats->totals;

	json__count(json, "samples", totals->samples);
	json__count(json, "cpu_ns", totals->cpu_ns);
	json__count(json, "waits", totals->waits);
	json__activities(json, "activity_ns", stats->activity_ns);
	json__count(json, "processes", stats->processes);
	json__count(json, "threads", stats->threads);
	json__count(json, "containers", stats->containers);
	add_stacks_json("stacks", totals->samples_by_end, json);
	add_stacks_json("wait_stacks", totals->waits_by_end, json);
	json__count(json, "frames", totals->frames);
	json__count(json, "named_frames", totals->named_frames);
}

int info_print_json(struct query *query, const char *path, FILE *out)
{
	const struct profile_counters *counters = &query->profile->counters;
	AUTO(advice__free) struct advice advice = { 0 };
	AUTO(json__free) struct json json = { 0 };
	struct sample_stats stats;
	const int error = sample_stats__of_query(query, &stats);

	if (error)
		return error;
	advice__gather_for_query(&advice, query, &stats);
	json__begin_object(&json, NULL);
	json__string(&json, "path", path);
	add_origin_json(query, &json);
	add_events_json(query, &stats.totals, &json);
	add_contents_json(&stats, &json);
	json__count(&json, "seen_samples", counters->seen_samples);
	json__count(&json, "lost_samples", profile_counters__lost_samples(counters));
	json__begin_object(&json, "lost");
	for (enum loss_cause cause = 0; cause < LOSS_CAUSE_COUNT; cause++)
		json__count(&json, loss_words_of(cause).key, counters->lost[cause]);
	json__end_object(&json);
	advice__add_json(&advice, &json);
	json__end_object(&json);
	json__print_line(&json, out);
	return 0;
}
