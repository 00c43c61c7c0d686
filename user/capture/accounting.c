#include "capture/accounting.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/file.h"

enum {
	ROUNDS_PER_INSPECTION = 8,
	INSPECTIONS_PER_PEAK = 4,
};

/* Not from getrusage, whose peak is also that of the program that made our exec. */
uint64_t accounting__measure_peak(struct accounting *accounting)
{
	static const char field[] = "\nVmHWM:";
	AUTO(buffer__free) struct buffer status = { 0 };
	AUTO_CLOSE int fd = open("/proc/self/status", O_RDONLY | O_CLOEXEC);

	file_read_all(fd, MIB, &status);
	const char *line = strstr(buffer__string(&status), field);
	const uint64_t peak = line ? strtoull(line + strlen(field), NULL, 10) * KIB : 0;

	accounting->peak_bytes = peak;
	return peak;
}

void accounting__inspect(struct accounting *accounting, uint64_t now)
{
	if (now < accounting->next_inspection)
		return;
	feed__look_for_skips(accounting->pipeline->feed);
	if (now == END_OF_TIME || accounting->inspections++ % INSPECTIONS_PER_PEAK == 0)
		accounting__measure_peak(accounting);
	accounting->next_inspection =
		clock_now() + ROUNDS_PER_INSPECTION * accounting->pipeline->options->round_ns;
}

struct profile_counters accounting__count(const struct accounting *accounting)
{
	struct profile_counters counters = { .own_cpu_ns = clock_read(CLOCK_PROCESS_CPUTIME_ID),
					     .own_peak_bytes = accounting->peak_bytes };

	counters.runnable_ns = model__runnable_ns(accounting->pipeline->model);
	feed__count(accounting->pipeline->feed, &counters);
	memory_tracker__count(accounting->pipeline->memory, &counters);
	return counters;
}

static void note_thinning(struct accounting *accounting, size_t event, const char *name)
{
	struct pipeline *pipeline = accounting->pipeline;
	const uint64_t passed_over = bpf_side__passed_over(feed__bpf_side(pipeline->feed), event);

	if (passed_over == accounting->passed_over[event])
		return;
	accounting->passed_over[event] = passed_over;
	AUTO_FREE char *note = string_format(
		"Fewer samples of %s were taken than asked for, so that sampling would not overflow the buffer or use more than a quarter of a CPU. Each sample was given a larger weight, so the totals are unbiased estimates.",
		name);

	output_file__advise(&pipeline->file, note);
}

void accounting__note_thinning(struct accounting *accounting)
{
	const struct event_list *events = &accounting->pipeline->options->events;

	for (size_t i = 0; i < events->count; i++)
		note_thinning(accounting, i, events->items[i].name);
	note_thinning(accounting, MAX_SAMPLED_EVENTS, "waits");
}

void profile_counters__add(struct profile_counters *counters, const struct profile_counters *other,
			   int times)
{
	counters->seen_samples += times * other->seen_samples;
	counters->own_cpu_ns += times * other->own_cpu_ns;
	counters->runnable_ns += times * other->runnable_ns;
	counters->allocator_traps += times * other->allocator_traps;
	counters->allocator_trap_ns += times * other->allocator_trap_ns;
	for (int cause = 0; cause < LOSS_CAUSE_COUNT; cause++)
		counters->lost[cause] += times * other->lost[cause];
}
