#include "query/history.h"

struct builder {
	struct history *history;
	const struct query *query;
	const struct profile *profile;
	struct history_options options;
};

static int compare_programs(const void *left, const void *right, void *profile)
{
	const struct profile_program *programs = ((const struct profile *)profile)->programs.items;
	const profile_ref one = *(const profile_ref *)left, other = *(const profile_ref *)right;

	return COMPARE(programs[one].start, programs[other].start) ?: COMPARE(one, other);
}

static int compare_threads(const void *left, const void *right, void *profile)
{
	const struct profile_thread *threads = ((const struct profile *)profile)->threads.items;
	const struct profile_thread *one = &threads[((const struct history_thread *)left)->ref];
	const struct profile_thread *other = &threads[((const struct history_thread *)right)->ref];

	return COMPARE(one->start, other->start) ?: COMPARE(one->tid, other->tid);
}

static void add_programs_and_cgroups(const struct builder *builder)
{
	const struct profile *profile = builder->profile;
	struct history_process *processes = builder->history->processes.items;

	for (profile_ref ref = 1; ref < profile->programs.count; ref++)
		vector_push(&processes[profile->programs.items[ref].process].programs, ref);
	vector_for_each(context, &profile->contexts)
		if (context->cgroup)
			processes[profile->threads.items[context->thread].process].cgroup =
				context->cgroup;
}

/* A thread that was never sampled is judged by its latest name, and by each program it had. */
static bool passes_unsampled(const struct builder *builder, profile_ref ref)
{
	const struct query *query = builder->query;
	const struct profile_thread *thread = &builder->profile->threads.items[ref];
	const struct history_process *process = &builder->history->processes.items[thread->process];
	struct profile_context context = {
		.thread = ref,
		.cgroup = process->cgroup,
		.pid = builder->profile->processes.items[thread->process].pid,
		.tid = thread->tid,
		.comm = thread->comm
	};
	const bool is_narrowed =
		builder->options.part_of_profile || query->filter->from || query->filter->to;

	if (query->filter->focus.count ||
	    (is_narrowed &&
	     (thread->start >= query->end || (thread->end && thread->end < query->start))))
		return false;
	vector_for_each(program, &process->programs) {
		context.program = *program;
		if (query__takes_context(query, &context))
			return true;
	}
	return query__takes_context(query, &context);
}

/* Marks the threads of which the query takes only some samples. */
static void find_partly_taken(const struct builder *builder, bool *partly)
{
	const struct filter *filter = builder->query->filter;
	const bool all = builder->options.part_of_profile || filter->from || filter->to ||
			 filter->focus.count || filter->ignore.count;

	memset(partly, all, builder->profile->threads.count);
	vector_for_each(context, &builder->profile->contexts)
		partly[context->thread] |= !query__takes_context(builder->query, context);
}

static void add_threads(const struct builder *builder, const struct tally *tally)
{
	const struct profile *profile = builder->profile;
	const struct query *query = builder->query;
	AUTO_FREE struct history_thread *threads =
		memory_new(profile->threads.count, sizeof(*threads));
	AUTO_FREE bool *partly = memory_new(profile->threads.count, sizeof(*partly));

	find_partly_taken(builder, partly);
	vector_for_each(cell, &tally->cells) {
		const profile_ref ref = profile->contexts.items[cell->context].thread;

		threads[ref].ref = ref;
		threads[ref].activity_ns[cell->activity] += cell->amount.ns;
		threads[ref].samples +=
			cell->activity == ACTIVITY_RUNNING ? cell->amount.samples : 0;
	}
	for (profile_ref ref = 1; ref < profile->threads.count; ref++) {
		const struct profile_thread *thread = &profile->threads.items[ref];
		struct history_process *process =
			&builder->history->processes.items[thread->process];
		const uint64_t start = MAX(thread->start, query->start),
			       end = MIN(thread->end ?: query->end, query->end);

		if (!threads[ref].ref && !passes_unsampled(builder, ref))
			continue;
		threads[ref].ref = ref;
		threads[ref].life_ns = end > start ? end - start : 0;
		if (thread->cpu_ns && !partly[ref])
			threads[ref].activity_ns[ACTIVITY_RUNNING] = thread->cpu_ns;
		for (unsigned activity = 0; activity < ACTIVITY_COUNT; activity++)
			process->activity_ns[activity] += threads[ref].activity_ns[activity];
		process->family_cpu_ns = process->activity_ns[ACTIVITY_RUNNING];
		vector_push(&process->threads, threads[ref]);
	}
}

static int compare_by_start(const void *left, const void *right, void *builder)
{
	const struct profile_process *processes =
		((const struct builder *)builder)->profile->processes.items;
	const struct profile_process *one = &processes[*(const profile_ref *)left],
				     *other = &processes[*(const profile_ref *)right];

	return COMPARE(one->start, other->start) ?: COMPARE(one->pid, other->pid);
}

static int compare_by_cpu(const void *left, const void *right, void *builder)
{
	const struct history_process *processes =
		((const struct builder *)builder)->history->processes.items;

	return COMPARE(processes[*(const profile_ref *)right].family_cpu_ns,
		       processes[*(const profile_ref *)left].family_cpu_ns)
		       ?: compare_by_start(left, right, builder);
}

static void sort_order(struct builder *builder, int (*compare)(const void *, const void *, void *))
{
	qsort_r(builder->history->order.items, builder->history->order.count, sizeof(profile_ref),
		compare, builder);
}

/* A file may claim any parents, so a link that would close a loop is left out. */
static void choose_parents(const struct builder *builder)
{
	const struct profile *profile = builder->profile;
	struct history_process *processes = builder->history->processes.items;
	AUTO_FREE profile_ref *reached_from =
		memory_new(profile->processes.count, sizeof(*reached_from));
	AUTO_FREE bool *shown = memory_new(profile->processes.count, sizeof(*shown));

	vector_for_each(ref, &builder->history->order)
		shown[*ref] = true;
	vector_for_each(first, &builder->history->order)
		for (profile_ref ref = *first; ref && !reached_from[ref];
		     ref = processes[ref].parent) {
			const profile_ref parent =
				profile->threads.items[profile->processes.items[ref].parent_thread]
					.process;

			reached_from[ref] = *first;
			processes[ref].parent =
				shown[parent] && reached_from[parent] != *first ? parent : 0;
		}
}

/* Links siblings in the present order, and then makes that order depth first. */
static void arrange(struct history *history)
{
	struct history_process *processes = history->processes.items;
	size_t count = 0;

	vector_for_each(process, &history->processes)
		process->first_child = 0;
	for (size_t i = history->order.count; i-- > 0;) {
		const profile_ref ref = history->order.items[i];

		processes[ref].next_sibling = processes[processes[ref].parent].first_child;
		processes[processes[ref].parent].first_child = ref;
	}
	for (profile_ref ref = processes[0].first_child; ref;) {
		profile_ref next = processes[ref].first_child;

		history->order.items[count++] = ref;
		processes[ref].depth =
			processes[ref].parent ? processes[processes[ref].parent].depth + 1 : 0;
		for (; ref && !next; ref = processes[ref].parent)
			next = processes[ref].next_sibling;
		ref = next;
	}
}

static void build_tree(struct builder *builder)
{
	struct history *history = builder->history;
	struct history_process *processes = history->processes.items;

	if (builder->options.most_processes) {
		sort_order(builder, compare_by_cpu);
		history->order.count = MIN(history->order.count, builder->options.most_processes);
	}
	sort_order(builder, compare_by_start);
	choose_parents(builder);
	arrange(history);
	for (size_t i = history->order.count; i-- > 0;) {
		const struct history_process *process = &processes[history->order.items[i]];

		processes[process->parent].family_cpu_ns += process->family_cpu_ns;
	}
	if (builder->options.by_cpu) {
		sort_order(builder, compare_by_cpu);
		arrange(history);
	}
}

int history__build(struct history *history, struct query *query, struct history_options options)
{
	const struct profile *profile = query->profile;
	struct builder builder = {
		.history = history, .query = query, .profile = profile, .options = options
	};
	AUTO(tally__free) struct tally tally = { .keys = TALLY_CONTEXT };
	const int error = tally__add_query(&tally, query);

	*history = (struct history){ 0 };
	if (error)
		return error;
	vector_resize(&history->processes, profile->processes.count);
	add_programs_and_cgroups(&builder);
	add_threads(&builder, &tally);
	for (profile_ref ref = 0; ref < history->processes.count; ref++) {
		struct history_process *process = &history->processes.items[ref];

		if (process->programs.count)
			qsort_r(process->programs.items, process->programs.count,
				sizeof(profile_ref), compare_programs, (void *)profile);
		if (process->threads.count)
			qsort_r(process->threads.items, process->threads.count,
				sizeof(struct history_thread), compare_threads, (void *)profile);
		if (ref && process->threads.count)
			vector_push(&history->order, ref);
	}
	if (history->order.count)
		build_tree(&builder);
	return 0;
}

void history__free(struct history *history)
{
	vector_for_each(process, &history->processes) {
		vector_free(&process->threads);
		vector_free(&process->programs);
	}
	vector_free(&history->processes);
	vector_free(&history->order);
}
