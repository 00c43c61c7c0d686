/*
 * The page's JSON. Threads, processes and contexts keep the profile's indexes, and those that the
 * filter leaves out are null, so that the page reveals nothing of them.
 */
#include "export/html_data.h"
#include "query/advice.h"
#include "query/process_label.h"
#include "query/process_tree.h"
#include "query/wait_sites.h"
#include "query/words.h"

struct tables {
	const struct html_data *data;
	const struct profile *profile;
	bool *shown_threads, *shown_processes;
	struct process_tree family; /* Also with the threads that were never sampled. */
	struct json *json;
};

static void tables__free(struct tables *tables)
{
	free(tables->shown_threads);
	free(tables->shown_processes);
	process_tree__free(&tables->family);
}

static void add_life(struct tables *tables, uint64_t start, uint64_t end)
{
	json__integer(tables->json, "start", html_moment(tables->profile, start));
	if (end)
		json__integer(tables->json, "end", html_moment(tables->profile, end));
	else
		json__null(tables->json, "end");
}

static bool begin_entry(struct json *json, bool shown)
{
	if (shown)
		json__begin_object(json, NULL);
	else
		json__null(json, NULL);
	return shown;
}

static void choose_threads(struct tables *tables)
{
	const struct profile *profile = tables->profile;
	const struct process_tree *tree = &tables->family;

	vector_for_each(process, &tree->order)
		vector_for_each(thread, &tree->processes.items[*process].threads)
			tables->shown_threads[thread->ref] = true;
	for (size_t id = 1; id < profile->contexts.count; id++)
		tables->shown_threads[profile->contexts.items[id].thread] |=
			tables->data->samples_by_context[id] != 0;
	for (size_t id = 1; id < profile->threads.count; id++)
		tables->shown_processes[profile->threads.items[id].process] |=
			tables->shown_threads[id];
}

static void add_threads(struct tables *tables)
{
	struct json *json = tables->json;

	json__begin_array(json, "threads");
	for (size_t id = 0; id < tables->profile->threads.count; id++) {
		const struct profile_thread *thread = &tables->profile->threads.items[id];

		if (!begin_entry(json, id && tables->shown_threads[id]))
			continue;
		json__count(json, "process", thread->process);
		json__integer(json, "tid", thread->tid);
		json__string(json, "name", or_unknown(thread->comm));
		add_life(tables, thread->start, thread->end);
		json__end_object(json);
	}
	json__end_array(json);
}

/* From its last program. Without one it is empty, and the page takes a thread's. */
static void add_process_name(struct tables *tables, profile_ref id)
{
	const struct tree_process *process = &tables->family.processes.items[id];
	const size_t count = process->programs.count;
	const struct profile_program *program =
		&tables->profile->programs.items[count ? process->programs.items[count - 1] : 0];
	AUTO(buffer__free) struct buffer label = { 0 };

	if (*program->exe)
		process_add_label(program, path_base(program->exe), &label);
	json__string(tables->json, "name", buffer__string(&label));
}

static void add_processes(struct tables *tables)
{
	struct json *json = tables->json;

	json__begin_array(json, "processes");
	for (size_t id = 0; id < tables->profile->processes.count; id++) {
		const struct profile_process *process = &tables->profile->processes.items[id];

		if (!begin_entry(json, tables->shown_processes[id]))
			continue;
		add_process_name(tables, id);
		json__integer(json, "pid", process->pid);
		json__integer(json, "innerPid", process->inner_pid);
		json__count(json, "parentThread", process->parent_thread);
		json__integer(json, "status", process->exit_status);
		add_life(tables, process->start, process->end);
		json__end_object(json);
	}
	json__end_array(json);
}

static void add_programs(struct tables *tables)
{
	struct json *json = tables->json;

	json__begin_array(json, "programs");
	vector_for_each(program, &tables->profile->programs) {
		if (!program->process || !tables->shown_processes[program->process])
			continue;
		AUTO_FREE char *arguments = program_command_line(program);

		json__begin_object(json, NULL);
		json__bool(json, "fromExec", program->from_exec);
		json__count(json, "process", program->process);
		json__integer(json, "start", html_moment(tables->profile, program->start));
		json__integer(json, "execTid", program->exec_tid);
		json__string(json, "name", path_base(program->exe));
		json__string(json, "arguments", arguments);
		json__end_object(json);
	}
	json__end_array(json);
}

static void add_contexts(struct tables *tables)
{
	struct json *json = tables->json;

	json__begin_array(json, "contexts");
	for (size_t id = 0; id < tables->profile->contexts.count; id++) {
		const struct profile_context *context = &tables->profile->contexts.items[id];
		const struct profile_cgroup *cgroup =
			&tables->profile->cgroups.items[context->cgroup];
		const uint64_t samples = tables->data->samples_by_context[id];
		AUTO(buffer__free) struct buffer container = { 0 };

		if (!begin_entry(json, samples || tables->data->is_waker[id]))
			continue;
		if (samples)
			container_add_label(cgroup, &container);
		json__count(json, "thread", context->thread);
		json__integer(json, "tid", context->tid);
		json__string(json, "name", or_unknown(context->comm));
		json__string(json, "container", buffer__string(&container));
		json__count(json, "samples", samples);
		json__end_object(json);
	}
	json__end_array(json);
}

static void add_heading(struct json *json, const struct query *query, const struct advice *advice)
{
	const struct profile_recording *recording = &query->profile->recording;
	const struct short_text duration = units_duration(query->end - query->start);
	AUTO_FREE char *length =
		cpu_event_of(query->profile)
			? string_format("%s at %u Hz", duration.text, recording->rate_hz)
			: string_copy(duration.text);

	json__string(json, "title", recording->target);
	json__begin_array(json, "facts");
	json__string(json, NULL, length);
	json__string(json, NULL, clock_time_text(query__start_unix_ns(query)).text);
	json__string(json, NULL, recording->host);
	json__end_array(json);
	advice__add_json(advice, json);
}

/* Those that the query leaves out are not named. */
static void add_events(struct html_data *data)
{
	const struct query *query = data->query;
	struct json *json = &data->page.json;

	json__begin_array(json, "events");
	for (uint32_t event = 0; event < html_event_count(query->profile); event++) {
		const struct measure measure = measure_of_event(query->profile, event);

		if (!measure__takes(&query->measure, event))
			continue;
		json__begin_object(json, NULL);
		json__count(json, "id", event);
		json__string(json, "key", measure.name);
		html_page__add_unit(&data->page, measure__title(&measure), measure.unit);
		json__bool(json, "isWaits", event == WAITS_EVENT);
		json__bool(json, "isCpu", measure.is_cpu);
		json__count(json, "count", data->samples_by_event[event]);
		json__end_object(json);
	}
	json__end_array(json);
	if (query->measure.kind == MEASURE_WALL)
		json__string(json, "opensWith", measure__key(&query->measure));
}

static void add_words(struct json *json)
{
	json__begin_array(json, "waitKinds");
	for (unsigned kind = 0; kind < WAIT_KIND_COUNT; kind++)
		json__string(json, NULL, activity_key(kind));
	json__end_array(json);
	json__begin_array(json, "wakerKinds");
	for (enum waker_kind waker = WAKER_NONE; waker <= WAKER_UNKNOWN; waker++)
		json__string(json, NULL, waker_title(waker));
	json__end_array(json);
}

int html_data__add_tables(struct html_data *data)
{
	struct query *query = data->query;
	const struct profile *profile = query->profile;
	struct json *json = &data->page.json;
	AUTO(advice__free) struct advice advice = { 0 };
	AUTO(tables__free)
	struct tables tables = {
		.data = data,
		.profile = profile,
		.shown_threads = memory_new(profile->threads.count, sizeof(bool)),
		.shown_processes = memory_new(profile->processes.count, sizeof(bool)),
		.json = json,
	};
	struct sample_stats stats;
	const int error =
		sample_stats__of_query(query, &stats)
			?: process_tree__build(&tables.family, query,
					       (struct tree_options){ .part_of_profile = true });

	if (error)
		return error;
	advice__gather_for_query(&advice, query, &stats);
	choose_threads(&tables);
	json__begin_object(json, "span");
	json__integer(json, "from", html_moment(profile, query->start));
	json__integer(json, "to", html_moment(profile, query->end) + 1);
	json__end_object(json);
	add_events(data);
	add_heading(json, query, &advice);
	add_words(json);
	add_processes(&tables);
	add_programs(&tables);
	add_threads(&tables);
	add_contexts(&tables);
	return 0;
}
