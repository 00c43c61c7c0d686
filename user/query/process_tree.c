#include "query/process_tree.h"

struct builder {
	struct process_tree *tree;
	const struct query *query;
	const struct profile *profile;
	struct tree_options options;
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
	const struct profile_thread *one = &threads[((const struct tree_thread *)left)->ref];
	const struct profile_thread *other = &threads[((const struct tree_thread *)right)->ref];

	return COMPARE(one->start, other->start) ?: COMPARE(one->tid, other->tid);
}

static void add_programs_and_cgroups(const struct builder *builder)
{
	const struct profile *profile = builder->profile;
	struct tree_process *processes = builder->tree->processes.items;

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
	const struct tree_process *process = &builder->tree->processes.items[thread->process];
	struct profile_context context = {
		.thread = ref,
		.cgroup = process->cgroup,
		.pid = builder->profile->processes.items[thread->process].pid,
		.tid = thread->tid,
		.comm = thread->comm
	};
	const bool is_narrowed =
		builder->options.part_of_profile || query->filter->from || query->filter->to;

	/* Where it ran is known only if something of its process was sampled. */
	if (query->filter->focus.count || (query->filter->containers.count && !process->cgroup) ||
	    (is_narrowed && (query->start == query->end || thread->start >= query->end ||
			     (thread->end && thread->end < query->start))))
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
	AUTO_FREE struct tree_thread *threads =
		memory_new(profile->threads.count, sizeof(*threads));
	AUTO_FREE bool *partly = memory_new(profile->threads.count, sizeof(*partly));

	find_partly_taken(builder, partly);
	vector_for_each(cell, &tally->cells) {
		const profile_ref ref = profile->contexts.items[cell->context].thread;

		threads[ref].ref = ref;
		if (cell->event == WAITS_EVENT || cell->event == query__cpu_event(query))
			threads[ref].activity_ns[cell->activity] += cell->amount.value;
		if (cell->event == query->measure.event) {
			threads[ref].samples += cell->amount.samples;
			threads[ref].value += cell->amount.value;
		}
	}
	for (profile_ref ref = 1; ref < profile->threads.count; ref++) {
		const struct profile_thread *thread = &profile->threads.items[ref];
		struct tree_process *process = &builder->tree->processes.items[thread->process];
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
		process->value += threads[ref].value;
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
	const struct tree_process *processes =
		((const struct builder *)builder)->tree->processes.items;

	return COMPARE(processes[*(const profile_ref *)right].family_cpu_ns,
		       processes[*(const profile_ref *)left].family_cpu_ns)
		       ?: compare_by_start(left, right, builder);
}

static void sort_order(struct builder *builder, int (*compare)(const void *, const void *, void *))
{
	qsort_r(builder->tree->order.items, builder->tree->order.count, sizeof(profile_ref),
		compare, builder);
}

static void choose_parents(const struct builder *builder)
{
	const struct profile *profile = builder->profile;
	AUTO_FREE bool *shown = memory_new(profile->processes.count, sizeof(*shown));

	vector_for_each(ref, &builder->tree->order)
		shown[*ref] = true;
	vector_for_each(ref, &builder->tree->order) {
		const profile_ref parent =
			profile->threads.items[profile->processes.items[*ref].parent_thread]
				.process;

		builder->tree->processes.items[*ref].parent = shown[parent] ? parent : 0;
	}
}

/* Links siblings in the present order, and then makes that order depth first. */
static void arrange(struct process_tree *tree)
{
	struct tree_process *processes = tree->processes.items;
	size_t count = 0;

	vector_for_each(process, &tree->processes)
		process->first_child = 0;
	for (size_t i = tree->order.count; i-- > 0;) {
		const profile_ref ref = tree->order.items[i];

		processes[ref].next_sibling = processes[processes[ref].parent].first_child;
		processes[processes[ref].parent].first_child = ref;
	}
	for (profile_ref ref = processes[0].first_child; ref;) {
		profile_ref next = processes[ref].first_child;

		tree->order.items[count++] = ref;
		processes[ref].depth =
			processes[ref].parent ? processes[processes[ref].parent].depth + 1 : 0;
		for (; ref && !next; ref = processes[ref].parent)
			next = processes[ref].next_sibling;
		ref = next;
	}
}

static int compare_by_own_cpu(const void *left, const void *right, void *builder)
{
	const struct tree_process *processes =
		((const struct builder *)builder)->tree->processes.items;

	return COMPARE(processes[*(const profile_ref *)right].activity_ns[ACTIVITY_RUNNING],
		       processes[*(const profile_ref *)left].activity_ns[ACTIVITY_RUNNING])
		       ?: compare_by_start(left, right, builder);
}

static void sum_families(struct builder *builder)
{
	struct process_tree *tree = builder->tree;
	struct tree_process *processes = tree->processes.items;

	choose_parents(builder);
	arrange(tree);
	for (size_t i = tree->order.count; i-- > 0;) {
		const struct tree_process *process = &processes[tree->order.items[i]];

		processes[process->parent].family_cpu_ns += process->family_cpu_ns;
		processes[process->parent].has_family = true;
	}
}

/* Families are summed first, so that showing fewer processes changes no figure. */
static void build_tree(struct builder *builder)
{
	struct process_tree *tree = builder->tree;
	const size_t most = builder->options.most_processes ?: SIZE_MAX;

	sum_families(builder);
	if (tree->order.count > most) {
		sort_order(builder, compare_by_own_cpu);
		tree->hidden_count = tree->order.count - most;
		tree->order.count = most;
		choose_parents(builder);
	}
	sort_order(builder, builder->options.by_cpu ? compare_by_cpu : compare_by_start);
	arrange(tree);
}

int process_tree__build(struct process_tree *tree, struct query *query, struct tree_options options)
{
	const struct profile *profile = query->profile;
	struct builder builder = {
		.tree = tree, .query = query, .profile = profile, .options = options
	};
	AUTO(tally__free) struct tally tally = { .keys = TALLY_CONTEXT };
	const int error = tally__add_query(&tally, query);

	*tree = (struct process_tree){ 0 };
	if (error)
		return error;
	vector_resize(&tree->processes, profile->processes.count);
	add_programs_and_cgroups(&builder);
	add_threads(&builder, &tally);
	for (profile_ref ref = 0; ref < tree->processes.count; ref++) {
		struct tree_process *process = &tree->processes.items[ref];

		if (process->programs.count)
			qsort_r(process->programs.items, process->programs.count,
				sizeof(profile_ref), compare_programs, (void *)profile);
		if (process->threads.count)
			qsort_r(process->threads.items, process->threads.count,
				sizeof(struct tree_thread), compare_threads, (void *)profile);
		if (ref && process->threads.count)
			vector_push(&tree->order, ref);
	}
	if (tree->order.count)
		build_tree(&builder);
	return 0;
}

void process_tree__free(struct process_tree *tree)
{
	vector_for_each(process, &tree->processes) {
		vector_free(&process->threads);
		vector_free(&process->programs);
	}
	vector_free(&tree->processes);
	vector_free(&tree->order);
}
