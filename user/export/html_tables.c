/*
 * The page's JSON. Threads, processes and contexts keep the profile's indexes, and those that the
 * filter leaves out are null, so that the page reveals nothing of them.
 */
#include "base/json.h"
#include "export/html_data.h"
#include "query/words.h"

struct tables {
	const struct html_data *data;
	const struct profile *profile;
	bool *shown_threads, *shown_processes;
	struct json json;
};

static void tables__free(struct tables *tables)
{
	free(tables->shown_threads);
	free(tables->shown_processes);
	json__free(&tables->json);
}

static void add_life(struct tables *tables, uint64_t start, uint64_t end)
{
	json__integer(&tables->json, "start", html_moment(tables->profile, start));
	if (end)
		json__integer(&tables->json, "end", html_moment(tables->profile, end));
	else
		json__null(&tables->json, "end");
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
	const struct process_tree *tree = &tables->data->processes;

	vector_for_each(process, &tree->order)
		vector_for_each(thread, &tree->processes.items[*process].threads)
			tables->shown_threads[thread->ref] = true;
	for (size_t id = 1; id < profile->contexts.count; id++)
		tables->shown_threads[profile->contexts.items[id].thread] |=
			tables->data->sampled_contexts[id];
	for (size_t id = 1; id < profile->threads.count; id++)
		tables->shown_processes[profile->threads.items[id].process] |=
			tables->shown_threads[id];
}

static void add_threads(struct tables *tables)
{
	struct json *json = &tables->json;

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

static void add_processes(struct tables *tables)
{
	struct json *json = &tables->json;

	json__begin_array(json, "processes");
	for (size_t id = 0; id < tables->profile->processes.count; id++) {
		const struct profile_process *process = &tables->profile->processes.items[id];

		if (!begin_entry(json, tables->shown_processes[id]))
			continue;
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
	struct json *json = &tables->json;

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
	struct json *json = &tables->json;

	json__begin_array(json, "contexts");
	for (size_t id = 0; id < tables->profile->contexts.count; id++) {
		const struct profile_context *context = &tables->profile->contexts.items[id];
		const struct profile_cgroup *cgroup =
			&tables->profile->cgroups.items[context->cgroup];
		const bool is_sampled = tables->data->sampled_contexts[id];

		if (!begin_entry(json, is_sampled || tables->data->waker_contexts[id]))
			continue;
		json__count(json, "thread", context->thread);
		json__integer(json, "tid", context->tid);
		json__string(json, "name", or_unknown(context->comm));
		json__string(json, "container", is_sampled ? container_title(cgroup) ?: "" : "");
		json__end_object(json);
	}
	json__end_array(json);
}

static void add_functions(struct json *json, const struct flame_tree *tree)
{
	static const char *const kinds[] = {
		[FLAME_USER] = "user", [FLAME_KERNEL] = "kernel", [FLAME_MARKER] = "marker"
	};
	AUTO(string_pool__free) struct string_pool paths = { 0 };

	json__begin_array(json, "functions");
	vector_for_each(label, &tree->labels) {
		json__begin_array(json, NULL);
		json__string(json, NULL, label->name);
		json__string(json, NULL, kinds[label->kind]);
		json__count(json, NULL, string_pool__intern(&paths, label->module));
		json__count(json, NULL, string_pool__intern(&paths, label->file));
		json__end_array(json);
	}
	json__end_array(json);
	json__begin_array(json, "paths");
	for (uint32_t id = 0; id <= paths.strings.count; id++)
		json__string(json, NULL, string_pool__get(&paths, id));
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
static void add_events(struct json *json, const struct html_data *data, const struct query *query)
{
	json__begin_array(json, "events");
	for (uint32_t event = 0; event < MAX(query->profile->events.count, FIRST_EVENT + 1);
	     event++) {
		const struct measure measure = measure_of_event(query->profile, event);

		if (!measure__takes(&query->measure, event))
			continue;
		json__begin_object(json, NULL);
		json__string(json, "title", measure__title(&measure));
		json__string(json, "unit",
			     measure.unit == UNIT_SAMPLES ? "samples" : unit_key(measure.unit));
		json__bool(json, "isWaits", event == WAITS_EVENT);
		json__count(json, "count",
			    event < query->profile->events.count ? data->sample_counts[event] : 0);
		json__end_object(json);
	}
	json__end_array(json);
}

static void add_words(struct json *json)
{
	json__begin_array(json, "waitKinds");
	for (unsigned kind = 0; kind < WAIT_KIND_COUNT; kind++)
		json__string(json, NULL, activity_key(kind));
	json__end_array(json);
	json__begin_array(json, "wakerKinds");
	for (enum waker_kind waker = WAKER_NONE; waker <= WAKER_UNKNOWN; waker++)
		json__string(json, NULL, waker == WAKER_NONE ? "" : waker_key(waker));
	json__end_array(json);
}

void html_data__add_tables(const struct html_data *data, const struct query *query,
			   struct buffer *out)
{
	const struct profile *profile = query->profile;
	AUTO(tables__free)
	struct tables tables = {
		.data = data,
		.profile = profile,
		.shown_threads = memory_new(profile->threads.count, sizeof(bool)),
		.shown_processes = memory_new(profile->processes.count, sizeof(bool)),
	};
	struct json *json = &tables.json;

	choose_threads(&tables);
	json__begin_object(json, NULL);
	json__begin_object(json, "span");
	json__integer(json, "from", html_moment(profile, query->start));
	json__integer(json, "to", html_moment(profile, query->end) + 1);
	json__end_object(json);
	json__count(json, "nodeCount", data->tree.calls.nodes.count);
	add_events(json, data, query);
	add_heading(json, query, &data->advice);
	add_words(json);
	add_functions(json, &data->tree);
	add_processes(&tables);
	add_programs(&tables);
	add_threads(&tables);
	add_contexts(&tables);
	json__end_object(json);
	buffer__add(out, json->text.bytes, json->text.size);
}
