#include "query/advice.h"

#include "base/clock.h"
#include "base/text.h"
#include "naming/packages.h"
#include "query/words.h"

enum {
	FEW_SAMPLES = 100,
	/* Rarer faults than one in this many change no conclusion. */
	NOTABLE_CUT = 100,
	NOTABLE_UNNAMED = 20,
	NOTABLE_PROBE_COST = 10,
};

struct loss_words loss_words_of(enum loss_cause cause)
{
	static const struct loss_words words[LOSS_CAUSE_COUNT] = {
		[LOSS_SAMPLE_RING_FULL] = { "sample_ring_full", "sample", "lost to a full buffer" },
		[LOSS_SAMPLE_RING_BUSY] = { "sample_ring_busy", "sample", "lost to a busy buffer" },
		[LOSS_SAMPLE_UNWRITTEN] = { "sample_unwritten", "sample",
					    "lost to a full or failing disk" },
		[LOSS_WAITS] = { "waits", "wait", "lost to a full buffer" },
		[LOSS_LIFECYCLE_RING_FULL] = { "lifecycle_ring_full", "lifecycle event",
					       "lost to a full buffer" },
		[LOSS_LIFECYCLE_SKIPPED] = { "lifecycle_skipped", "lifecycle event",
					     "skipped by the kernel" },
		[LOSS_MAPPINGS] = { "mappings", "mapping record", "lost to a full buffer" },
		[LOSS_THROTTLED] = { "throttled", "pause", "in sampling forced by the kernel" },
		[LOSS_UNMARKED_TASKS] = { "unmarked_tasks", "thread",
					  "left out because the task table was full" },
		[LOSS_ALLOCATIONS] = { "allocations", "allocation", "lost to a full buffer" },
		[LOSS_FREES] = { "frees", "free",
				 "lost to a full buffer, so what seems to leak may have been freed" },
		[LOSS_UNFINISHED_CALLS] = { "unfinished_allocator_calls", "allocator call",
					    "left out because no return was seen" },
		[LOSS_UNTRACKED_BLOCKS] = { "untracked_blocks", "block",
					    "left out of held memory, because at most 3 million blocks can be tracked" },
	};

	return words[cause];
}

/* The -c of the recording, or 0 if it went by -F. */
static uint64_t period_asked_for(const struct evidence *evidence)
{
	for (size_t i = 0; i < evidence->event_count; i++)
		if (!evidence->events[i].rate_hz && evidence->events[i].period &&
		    evidence->events[i].unit != UNIT_BYTES)
			return evidence->events[i].period;
	return 0;
}

static char *loss_remedy(enum loss_cause cause, const struct evidence *evidence)
{
	const struct profile_recording *recording = evidence->recording;
	const unsigned long long larger_mib = MAX(recording->ring_bytes / MIB * 4, 16);
	const unsigned long long period = period_asked_for(evidence);
	AUTO_FREE char *fewer = period ? string_format("-c %llu", 4 * period)
				       : string_format("-F %u", MAX(recording->rate_hz / 4, 1));

	switch (cause) {
	case LOSS_SAMPLE_RING_FULL:
		return string_format("Use --buffer %lluM, or %s.", larger_mib, fewer);
	case LOSS_SAMPLE_RING_BUSY:
	case LOSS_THROTTLED:
		return string_format("Use %s.", fewer);
	case LOSS_SAMPLE_UNWRITTEN:
		return string_copy("Free some space, or write elsewhere.");
	case LOSS_UNFINISHED_CALLS:
		return string_copy("This is expected when a call throws an exception.");
	case LOSS_UNTRACKED_BLOCKS:
		return string_copy("Use --memory without =all.");
	case LOSS_LIFECYCLE_SKIPPED:
		return string_copy("No flag avoids this; start and exit details may be missing.");
	default:
		return string_format("Use --buffer %lluM.", larger_mib);
	}
}

static void advise_on_loss(struct advice *advice, const struct evidence *evidence)
{
	const struct profile_counters *counters = evidence->counters;

	for (enum loss_cause cause = 0; cause < LOSS_CAUSE_COUNT; cause++) {
		const uint64_t lost = counters->lost[cause];
		const bool are_samples =
			cause <= LOSS_SAMPLE_UNWRITTEN && lost <= counters->seen_samples;

		if (!lost)
			continue;
		AUTO_FREE char *remedy = loss_remedy(cause, evidence);
		AUTO_FREE char *share =
			string_format(" (%s)", units_share(lost, counters->seen_samples).text);

		vector_push(&advice->items,
			    string_format("%s %s%s %s%s. %s", units_count(lost).text,
					  loss_words_of(cause).thing, plural_s(lost),
					  loss_words_of(cause).fate, are_samples ? share : "",
					  remedy));
	}
}

static const char *cut_remedy(enum stack_end end)
{
	switch (end) {
	case STACK_COPY_LIMIT:
	case STACK_DEPTH_LIMIT:
		return "They are too deep to fit in a sample; self times are still right.";
	case STACK_OTHER_STACK:
		return "They continue on another stack that was not copied, as can happen with fibers; self times are still right.";
	case STACK_RING_PRESSURE:
	case STACK_MAPS_LOST:
		return "Use a larger --buffer.";
	case STACK_MISSING_PAGE:
		return "Part of the stack was swapped out or never touched; self times are still right.";
	case STACK_FILE_UNREADABLE:
		return "A program's file was gone, rewritten or could not be opened; `bpfthr doctor` checks for missing permissions.";
	case STACK_FILE_STALLED:
		return "A program's filesystem, such as NFS or FUSE, did not answer; record again once it does.";
	case STACK_RUNTIME_UNREAD:
		return "Some language frames could not be read, because the runtime was starting or exiting, was changing those frames, or had them swapped out.";
	case STACK_32_BIT:
		return "Only the innermost function is known; a 64-bit build gives whole stacks.";
	default:
		return "`bpfthr report --tree --focus '^.cut'` shows where; build that code with unwind tables or frame pointers.";
	}
}

static void advise_on_stacks(struct advice *advice, const uint64_t by_end[STACK_END_COUNT],
			     const char *whose)
{
	const uint64_t stacks = user_stack_count(by_end), cut = stacks - by_end[STACK_WHOLE];
	enum stack_end commonest = STACK_COPY_LIMIT;

	if (!cut || cut * NOTABLE_CUT < stacks)
		return;
	for (enum stack_end end = 0; end < STACK_END_COUNT; end++)
		if (stack_end__is_cut(end) && by_end[end] > by_end[commonest])
			commonest = end;
	vector_push(&advice->items,
		    string_format("%s of %sstacks are cut short (%s%s). %s",
				  units_share(cut, stacks).text, whose,
				  by_end[commonest] < cut ? "mostly " : "",
				  stack_end_title(commonest), cut_remedy(commonest)));
}

static const char *const unnamed_places[MODULE_KIND_COUNT] = {
	[MODULE_UNKNOWN] = "[unknown]", [MODULE_FILE] = "files",
	[MODULE_VDSO] = "[vdso]",	[MODULE_JIT] = "[jit]",
	[MODULE_KERNEL] = "[kernel]",	[MODULE_SOURCE] = "interpreted code",
};

static const char *naming_remedy(enum module_kind kind)
{
	switch (kind) {
	case MODULE_FILE:
		return "Install debug symbols, or read with --debug-dir DIR or DEBUGINFOD_URLS set.";
	case MODULE_JIT:
		return "That code was generated as the program ran, so only its runtime can name it, in a perf map or a jitdump file.";
	case MODULE_KERNEL:
		return "The kernel hid its symbols from the recorder; `bpfthr doctor` says why.";
	case MODULE_SOURCE:
		return "Their runtime had freed or changed that code before its names could be read.";
	case MODULE_VDSO:
		return "That is the kernel's code for reading the clock, which has few names; its callers show what it was for.";
	default:
		return "They are at addresses where no code was known to be mapped, so nothing can name them.";
	}
}

static void advise_on_names(struct advice *advice, const struct evidence *evidence)
{
	const struct profile_totals *totals = evidence->totals;
	const uint64_t *by_kind = totals->unnamed_frames;
	const struct file_name *file = &totals->least_named_file;
	AUTO(buffer__free) struct buffer text = { 0 };
	unsigned commonest = MODULE_FILE;
	uint64_t unnamed = 0;

	for (unsigned kind = 0; kind < MODULE_KIND_COUNT; kind++) {
		unnamed += by_kind[kind];
		commonest = by_kind[kind] > by_kind[commonest] ? kind : commonest;
	}
	if (!unnamed || unnamed * NOTABLE_UNNAMED < totals->frames)
		return;
	const char *module = evidence->least_named_modules
				     ? evidence->least_named_modules[commonest]
			     : commonest == MODULE_FILE ? file->path
							: NULL;
	AUTO_FREE char *package =
		commonest == MODULE_FILE ? package_advice(file->path, file->build_id) : NULL;

	buffer__format(&text, "%s of frames have no name",
		       units_share(unnamed, totals->frames).text);
	if (module && *module)
		buffer__format(&text, ", most in %s", path_base(module));
	else if (commonest != MODULE_FILE)
		buffer__format(&text, ", most in %s", unnamed_places[commonest]);
	buffer__format(&text, ". %s", package ?: naming_remedy(commonest));
	for (unsigned kind = 0; kind < MODULE_KIND_COUNT; kind++)
		if (kind != commonest && by_kind[kind] * NOTABLE_UNNAMED >= totals->frames)
			buffer__format(&text, " Of all frames, %s are unnamed in %s. %s",
				       units_share(by_kind[kind], totals->frames).text,
				       unnamed_places[kind], naming_remedy(kind));
	vector_push(&advice->items, string_copy(buffer__string(&text)));
}

static bool is_interpreter(const char *path)
{
	static const char *const names[] = { "python", "ruby", "perl", "php", "lua" };
	const char *name = path_base(path);

	name += text_starts_with(name, "lib") ? strlen("lib") : 0;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (text_starts_with(name, names[i]) &&
		    strchr("-.0123456789", name[strlen(names[i])]))
			return true;
	return false;
}

const char *missing_lines_remedy(const struct profile_module *module)
{
	switch (module->kind) {
	case MODULE_FILE:
		if (is_interpreter(module->path))
			return "this is an interpreter's own code. Its debug symbols would give lines of its C source, not of your script.";
		return "build with -g, install debug symbols, or use --debug-dir.";
	case MODULE_JIT:
		return "this code was generated as the program ran, and its runtime wrote no lines for it. A perf map has only names; a jitdump file, as from `node --perf-prof`, can have lines.";
	case MODULE_SOURCE:
		return "its runtime keeps no lines for this code.";
	case MODULE_KERNEL:
	case MODULE_VDSO:
		return "the kernel's code is recorded by function only.";
	default:
		return "this is in no known file.";
	}
}

/* Whether every occurrence was taken, so that even a few samples are the whole truth. */
static bool is_exact(const struct evidence *evidence)
{
	for (size_t i = 0; i < evidence->event_count; i++)
		if (evidence->totals->by_event[i].samples &&
		    (evidence->events[i].unit != UNIT_COUNT ||
		     evidence->totals->by_event[i].value > evidence->totals->by_event[i].samples))
			return false;
	return !evidence->has_cpu_time;
}

static char *explain_little_cpu(const struct evidence *evidence)
{
	const uint64_t cpu_ns = evidence->totals->cpu_ns;
	const uint64_t runnable_ns = evidence->counters->runnable_ns;
	const struct short_text share = units_share(cpu_ns, evidence->duration_ns);

	if (evidence->lacks_runnable_time)
		return string_format(
			"The target used only %s of one core: it was idle, waiting, or kept from a CPU. Record with --off-cpu to see which.",
			share.text);
	if (runnable_ns > evidence->duration_ns / 2)
		return string_format(
			"The target was starved of CPU: it used %s of one core, and its threads spent %s ready to run. Look for other work on its CPUs, a low priority, or a cgroup's CPU quota.",
			share.text, units_duration(runnable_ns).text);
	if (runnable_ns > MAX(cpu_ns, evidence->duration_ns / 10))
		return string_format(
			"The target used only %s of one core. Its threads spent %s waiting for a CPU; record with --off-cpu to see what else they waited for.",
			share.text, units_duration(runnable_ns).text);
	return string_format(
		"The target was mostly idle or waiting (it used %s of one core). Record with --off-cpu to see what it waited for.",
		share.text);
}

static void advise_on_amount(struct advice *advice, const struct evidence *evidence)
{
	const struct profile_totals *totals = evidence->totals;

	if (evidence->recording->off_cpu || evidence->counters->allocator_traps)
		return;
	if (evidence->has_cpu_time && evidence->duration_ns >= 100 * MILLISECOND &&
	    totals->cpu_ns < evidence->duration_ns / 4)
		vector_push(&advice->items, explain_little_cpu(evidence));
	else if (totals->samples < FEW_SAMPLES && !is_exact(evidence))
		vector_push(
			&advice->items,
			string_format(
				"With so few samples, shares are rough. Record for longer, or with %s.",
				period_asked_for(evidence) ? "a lower -c" : "a higher -F"));
}

static void advise_on_probe_cost(struct advice *advice, const struct evidence *evidence)
{
	const struct profile_counters *counters = evidence->counters;

	if (!counters->allocator_traps)
		return;
	const bool is_large =
		counters->allocator_trap_ns * NOTABLE_PROBE_COST > evidence->duration_ns;
	AUTO_FREE char *cost = string_format(", at a cost to the target of about %s of CPU",
					     units_duration(counters->allocator_trap_ns).text);

	vector_push(
		&advice->items,
		string_format(
			"The allocator's probes were hit %s time%s%s.%s",
			units_count(counters->allocator_traps).text,
			plural_s(counters->allocator_traps),
			counters->allocator_trap_ns ? cost : "",
			is_large && evidence->duration_ns
				? " That slowed it down; -e page-faults shows where memory grows at a much lower cost."
				: ""));
}

void advice__gather(struct advice *advice, const struct evidence *evidence)
{
	advise_on_loss(advice, evidence);
	advise_on_stacks(advice, evidence->totals->samples_by_end, "");
	advise_on_stacks(advice, evidence->totals->waits_by_end, "the waits' ");
	advise_on_names(advice, evidence);
	advise_on_probe_cost(advice, evidence);
	/* A target whose samples were lost only seems idle. */
	if (profile_counters__lost_samples(evidence->counters) * NOTABLE_CUT <=
	    evidence->counters->seen_samples)
		advise_on_amount(advice, evidence);
}

void advice__gather_for_query(struct advice *advice, const struct query *query,
			      const struct sample_stats *stats)
{
	const struct profile *profile = query->profile;

	if (!profile->finished && !profile->growing)
		vector_push(
			&advice->items,
			string_copy(
				"The profile was cut off: its last moments and some names may be missing."));
	if (profile->unrecorded_ns)
		vector_push(
			&advice->items,
			string_format(
				"Nothing was being recorded for %s between the files, so that time is unknown, not idle.",
				units_duration(profile->unrecorded_ns).text));
	advice__gather(
		advice,
		&(struct evidence){
			.totals = &stats->totals,
			.counters = &profile->counters,
			.recording = &profile->recording,
			.events = profile->events.items + FIRST_EVENT,
			.event_count = profile->events.count - FIRST_EVENT,
			.lacks_runnable_time = profile->format_version < 2 || !profile->finished ||
					       query__is_of_period(query),
			.has_cpu_time = query__cpu_event(query),
			.duration_ns = filter__is_empty(query->filter)
					       ? query->end - query->start - profile->unrecorded_ns
					       : 0,
			.least_named_modules = stats->least_named_modules,
		});
	vector_for_each(note, &profile->notes)
		vector_push(&advice->items, string_copy(*note));
}

void advice__add_json(const struct advice *advice, struct json *json)
{
	json__begin_array(json, "warnings");
	vector_for_each(item, &advice->items)
		json__string(json, NULL, *item);
	json__end_array(json);
}

void advice__free(struct advice *advice)
{
	vector_for_each(item, &advice->items)
		free(*item);
	vector_free(&advice->items);
}
