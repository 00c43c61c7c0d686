#include "query/sample_stats.h"

static void count_owners(struct sample_stats *stats, const struct profile *profile,
			 const struct tally *tally)
{
	AUTO(table__free) struct table processes = { 0 };
	AUTO(table__free) struct table threads = { 0 };
	AUTO(table__free) struct table containers = { 0 };
	AUTO_FREE bool *seen = memory_new(profile->contexts.count, sizeof(*seen));

	vector_for_each(cell, &tally->cells) {
		if (seen[cell->context])
			continue;
		const struct profile_context *context = &profile->contexts.items[cell->context];
		const profile_ref process = profile->threads.items[context->thread].process;
		const char *container = profile->cgroups.items[context->cgroup].container_id;

		seen[cell->context] = true;
		table__put(&processes, process, process ? 0 : context->pid, true);
		table__put(&threads, context->thread, context->thread ? 0 : context->tid, true);
		if (*container)
			table__put(&containers, (uintptr_t)container, 0, true);
	}
	stats->processes = processes.count;
	stats->threads = threads.count;
	stats->containers = containers.count;
}

static const struct profile_module *module_at(const struct profile *profile, size_t stack)
{
	return &profile->modules.items
			[profile->locations.items[profile->stacks.items[stack].location].module];
}

/* The part of each stack's `samples` in which machinery is folded away. The caller frees it. */
static uint64_t *find_folded_samples(const struct query *query, const uint64_t *samples)
{
	const struct profile *profile = query->profile;
	uint64_t *folded = memory_new(profile->stacks.count, sizeof(*folded));
	AUTO_FREE bool *has_language = memory_new(profile->stacks.count, sizeof(*has_language));
	bool may_fold = false;

	vector_for_each(module, &profile->modules)
		may_fold |= module->kind == MODULE_SOURCE && !query->folding->keeps_machinery;
	for (size_t i = 1; may_fold && i < profile->stacks.count; i++) {
		if (!has_language[profile->stacks.items[i].parent] &&
		    module_at(profile, i)->kind != MODULE_SOURCE)
			continue;
		has_language[i] = true;
		folded[i] = samples[i];
	}
	return folded;
}

/* `samples` has each stack's own count, and ends with the counts of all that pass through it. */
static void count_frames(struct sample_stats *stats, const struct query *query, uint64_t *samples)
{
	const struct profile *profile = query->profile;
	AUTO_FREE uint64_t *folded = find_folded_samples(query, samples);
	AUTO_FREE uint64_t *unnamed = memory_new(profile->modules.count, sizeof(*unnamed));
	uint64_t most[MODULE_KIND_COUNT] = { 0 };

	for (size_t i = profile->stacks.count - 1; i > 0; i--) {
		const struct profile_stack *stack = &profile->stacks.items[i];
		const struct profile_location *location =
			&profile->locations.items[stack->location];

		if (!stack->parent)
			continue;
		samples[stack->parent] += samples[i];
		if (folded[i])
			folded[stack->parent] += folded[i];
		stats->totals.frames += samples[i];
		if (location->frame_count) {
			stats->totals.named_frames += samples[i];
			continue;
		}
		const struct profile_module *module = &profile->modules.items[location->module];
		const uint64_t shown =
			samples[i] - (profile_module__is_machinery(module) ? folded[i] : 0);

		stats->totals.unnamed_frames[module->kind] += shown;
		unnamed[location->module] += shown;
		if (unnamed[location->module] > most[module->kind]) {
			most[module->kind] = unnamed[location->module];
			stats->least_named_modules[module->kind] = module->path;
			if (module->kind == MODULE_FILE)
				stats->totals.least_named_file = file_name_of(module);
		}
	}
}

struct sample_stats sample_stats__take(const struct query *query, const struct tally *stacks,
				       const struct tally *contexts)
{
	const struct profile *profile = query->profile;
	AUTO_FREE uint64_t *samples = memory_new(profile->stacks.count, sizeof(*samples));
	const uint32_t cpu_event = query__cpu_event(query);
	struct sample_stats stats = { .totals.bytes = profile->file_bytes };

	vector_for_each(cell, &stacks->cells) {
		const bool running = cell->activity == ACTIVITY_RUNNING;

		if (!running || cell->event == cpu_event)
			stats.activity_ns[cell->activity] += cell->amount.value;
		if (running) {
			stats.totals.by_event[cell->event - FIRST_EVENT].samples +=
				cell->amount.samples;
			stats.totals.by_event[cell->event - FIRST_EVENT].value +=
				cell->amount.value;
		}
		*(running ? &stats.totals.samples : &stats.totals.waits) += cell->amount.samples;
		(running ? stats.totals.samples_by_end
			 : stats.totals.waits_by_end)[profile->stacks.items[cell->stack].end] +=
			cell->amount.samples;
		if (running || query->measure.kind == MEASURE_OFF_CPU)
			samples[cell->stack] += cell->amount.samples;
	}
	stats.totals.cpu_ns = stats.activity_ns[ACTIVITY_RUNNING];
	count_owners(&stats, profile, contexts);
	count_frames(&stats, query, samples);
	return stats;
}

int sample_stats__of_query(struct query *query, struct sample_stats *stats)
{
	AUTO(tally__free) struct tally tally = { .keys = TALLY_BOTH };
	const int error = tally__add_query(&tally, query);

	if (!error)
		*stats = sample_stats__take(query, &tally, &tally);
	return error;
}

uint64_t user_stack_count(const uint64_t by_end[STACK_END_COUNT])
{
	uint64_t count = 0;

	for (enum stack_end end = 0; end < STACK_END_COUNT; end++)
		count += end == STACK_NO_USER ? 0 : by_end[end];
	return count;
}
