#include "view/summary.h"

#include "base/log.h"
#include "query/advice.h"
#include "query/words.h"
#include "view/page.h"

/* So that the suggested command can be pasted. */
static void add_shell_word(struct buffer *out, const char *word)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:,=@";

	if (!word[strspn(word, plain)]) {
		buffer__add_string(out, word);
		return;
	}
	buffer__add_string(out, "'");
	for (; *word; word++)
		buffer__format(out, *word == '\'' ? "'\\%c'" : "%c", *word);
	buffer__add_string(out, "'");
}

static void print_next_command(const struct summary *summary)
{
	AUTO(buffer__free) struct buffer options = { 0 };

	if (summary->totals->waits)
		buffer__add_string(&options, " --off-cpu");
	if (strcmp(summary->path, DEFAULT_PROFILE) != 0) {
		buffer__add_string(&options, " -i ");
		add_shell_word(&options, summary->path);
	}
	log_info("next: bpfthr report%s", buffer__string(&options));
}

static bool has_cpu_time(const struct profile_recording *recording)
{
	for (size_t i = 0; i < recording->event_count; i++)
		if (recording->events[i].unit == UNIT_NANOSECONDS)
			return true;
	return !recording->event_count;
}

static void add_values(const struct summary *summary, struct buffer *line)
{
	const struct profile_recording *recording = summary->recording;

	if (has_cpu_time(recording))
		buffer__format(
			line, "%s busy, ",
			unit_rate(UNIT_NANOSECONDS, summary->totals->cpu_ns, summary->duration_ns)
				.text);
	for (size_t i = 0; i < recording->event_count; i++) {
		const struct measure measure = { .unit = recording->events[i].unit,
						 .name = recording->events[i].name };
		AUTO_FREE char *value =
			measure__describe(&measure, summary->totals->by_event[i].value);

		if (measure.unit != UNIT_NANOSECONDS)
			buffer__format(line, "%s, ", value);
	}
}

static void print_amounts(const struct summary *summary)
{
	const struct profile_totals *totals = summary->totals;
	const uint64_t samples = totals->samples - totals->unwritten_samples;
	AUTO(buffer__free) struct buffer line = { 0 };

	buffer__format(&line, "%s sample%s", units_count(samples).text, plural_s(samples));
	if (summary->recording->off_cpu)
		buffer__format(&line, " and %s wait%s", units_count(totals->waits).text,
			       plural_s(totals->waits));
	buffer__format(&line, " in %s, ", units_duration(summary->duration_ns).text);
	add_values(summary, &line);
	buffer__format(&line, "%s lost",
		       units_count(profile_counters__lost_samples(summary->counters) +
				   summary->counters->lost[LOSS_WAITS])
			       .text);
	const uint64_t stacks =
		user_stack_count(totals->samples_by_end) + user_stack_count(totals->waits_by_end);
	const uint64_t whole =
		totals->samples_by_end[STACK_WHOLE] + totals->waits_by_end[STACK_WHOLE];

	if (stacks)
		buffer__format(&line, "; %s of stacks whole", units_share(whole, stacks).text);
	if (totals->frames)
		buffer__format(&line, ", %s of frames named",
			       units_share(totals->named_frames, totals->frames).text);
	log_info("%s.", buffer__string(&line));
}

void summary__print(const struct summary *summary)
{
	AUTO(advice__free) struct advice advice = { 0 };

	print_amounts(summary);
	log_info("wrote %s (%s); own cost: %s of CPU, %s of memory.", summary->path,
		 units_size(summary->totals->bytes).text,
		 units_duration(summary->counters->own_cpu_ns).text,
		 units_size(summary->counters->own_peak_bytes).text);
	advice__gather(&advice,
		       &(struct evidence){ .totals = summary->totals,
					   .counters = summary->counters,
					   .recording = summary->recording,
					   .events = summary->recording->events,
					   .event_count = summary->recording->event_count,
					   .has_cpu_time = has_cpu_time(summary->recording),
					   .duration_ns = summary->duration_ns });
	vector_for_each(item, &advice.items)
		log_info("%s", *item);
	print_next_command(summary);
}
