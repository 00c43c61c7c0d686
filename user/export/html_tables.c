/*
 * The page's JSON. Threads, processes and contexts keep the profile's indexes, and those that the
 * filter leaves out are null, so that the page reveals nothing of them.
 */
#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "export/html_data.h"
#include "export/sample_frames.h"
#include "query/words.h"

struct tables {
	const struct html_data *data;
	const struct query *query;
	const struct profile *profile;
	bool *shown_threads, *shown_processes;
	struct buffer *out;
};

/* Every value is written with a comma after it, which the end of its list takes back. */
static void end_list(struct buffer *out, const char *bracket)
{
	out->size -= out->bytes[out->size - 1] == ',';
	buffer__add_string(out, bracket);
}

/* `key` is NULL in an array. */
static void add_text(struct buffer *out, const char *key, const char *text)
{
	if (key)
		buffer__format(out, "\"%s\":", key);
	text_add_json(out, text);
	buffer__add_string(out, ",");
}

static void add_number(struct buffer *out, const char *key, int64_t number)
{
	buffer__format(out, "\"%s\":%" PRId64 ",", key, number);
}

static void add_life(const struct tables *tables, uint64_t start, uint64_t end)
{
	add_number(tables->out, "start", html_moment(tables->profile, start));
	if (end)
		add_number(tables->out, "end", html_moment(tables->profile, end));
	else
		add_text(tables->out, "end", NULL);
}

static bool begin_entry(struct buffer *out, bool shown)
{
	buffer__add_string(out, shown ? "{" : "null,");
	return shown;
}

/* A thread too short to be sampled still shows in the timeline, if the filter would take it. */
static bool takes_unsampled(const struct tables *tables, uint32_t id, const uint32_t *programs)
{
	const struct profile_thread *thread = &tables->profile->threads.items[id];
	const struct profile_context context = {
		.thread = id,
		.program = programs[thread->process],
		.pid = tables->profile->processes.items[thread->process].pid,
		.tid = thread->tid,
		.comm = thread->comm,
	};

	return thread->process && thread->start < tables->query->end &&
	       (!thread->end || thread->end >= tables->query->start) &&
	       query__takes_context(tables->query, &context) && !tables->query->filter->focus.count;
}

static void choose_threads(const struct tables *tables)
{
	const struct profile *profile = tables->profile;
	AUTO_FREE uint32_t *programs = memory_new(profile->processes.count, sizeof(uint32_t));

	for (size_t id = 1; id < profile->programs.count; id++)
		programs[profile->programs.items[id].process] = id;
	for (size_t id = 1; id < profile->contexts.count; id++)
		tables->shown_threads[profile->contexts.items[id].thread] |=
			tables->data->sampled_contexts[id];
	for (size_t id = 1; id < profile->threads.count; id++) {
		tables->shown_threads[id] |= takes_unsampled(tables, id, programs);
		tables->shown_processes[profile->threads.items[id].process] |=
			tables->shown_threads[id];
	}
}

static void add_threads(const struct tables *tables)
{
	struct buffer *out = tables->out;

	buffer__add_string(out, "\"threads\":[");
	for (size_t id = 0; id < tables->profile->threads.count; id++) {
		const struct profile_thread *thread = &tables->profile->threads.items[id];

		if (!begin_entry(out, id && tables->shown_threads[id]))
			continue;
		add_number(out, "process", (int64_t)thread->process);
		add_number(out, "tid", thread->tid);
		add_text(out, "name", thread_title(thread->comm));
		add_life(tables, thread->start, thread->end);
		end_list(out, "},");
	}
	end_list(out, "],");
}

static void add_processes(const struct tables *tables)
{
	struct buffer *out = tables->out;

	buffer__add_string(out, "\"processes\":[");
	for (size_t id = 0; id < tables->profile->processes.count; id++) {
		const struct profile_process *process = &tables->profile->processes.items[id];

		if (!begin_entry(out, tables->shown_processes[id]))
			continue;
		add_number(out, "pid", process->pid);
		add_number(out, "innerPid", process->inner_pid);
		add_number(out, "parentThread", (int64_t)process->parent_thread);
		add_number(out, "status", process->exit_status);
		add_life(tables, process->start, process->end);
		end_list(out, "},");
	}
	end_list(out, "],");
}

static void add_programs(const struct tables *tables)
{
	struct buffer *out = tables->out;

	buffer__add_string(out, "\"programs\":[");
	vector_for_each(program, &tables->profile->programs) {
		if (!program->process || !tables->shown_processes[program->process])
			continue;
		AUTO_FREE char *arguments = program_command_line(program);

		buffer__format(out, "{\"fromExec\":%s,", program->from_exec ? "true" : "false");
		add_number(out, "process", (int64_t)program->process);
		add_number(out, "start", html_moment(tables->profile, program->start));
		add_number(out, "execTid", program->exec_tid);
		add_text(out, "name", path_base(program->exe));
		add_text(out, "arguments", arguments);
		end_list(out, "},");
	}
	end_list(out, "],");
}

static void add_contexts(const struct tables *tables)
{
	struct buffer *out = tables->out;

	buffer__add_string(out, "\"contexts\":[");
	for (size_t id = 0; id < tables->profile->contexts.count; id++) {
		const struct profile_context *context = &tables->profile->contexts.items[id];
		const struct profile_cgroup *cgroup =
			&tables->profile->cgroups.items[context->cgroup];

		if (!begin_entry(out, tables->data->sampled_contexts[id] ||
					      tables->data->waker_contexts[id]))
			continue;
		add_number(out, "thread", (int64_t)context->thread);
		add_number(out, "tid", context->tid);
		add_text(out, "name", thread_title(context->comm));
		add_text(out, "container", container_title(cgroup) ?: "");
		end_list(out, "},");
	}
	end_list(out, "],");
}

static void add_functions(struct buffer *out, const struct flame_tree *tree)
{
	static const char *const kinds[] = {
		[FLAME_USER] = "user", [FLAME_KERNEL] = "kernel", [FLAME_MARKER] = "marker"
	};
	AUTO(string_pool__free) struct string_pool paths = { 0 };
	uint32_t last_path = 0;

	buffer__add_string(out, "\"functions\":[");
	vector_for_each(label, &tree->labels) {
		const uint32_t module = string_pool__intern(&paths, label->module);
		const uint32_t file = string_pool__intern(&paths, label->file);

		buffer__add_string(out, "[");
		add_text(out, NULL, label->name);
		buffer__format(out, "\"%s\",%u,%u],", kinds[label->kind], module, file);
		last_path = MAX(last_path, MAX(module, file));
	}
	end_list(out, "],\"paths\":[");
	for (uint32_t id = 0; id <= last_path; id++)
		add_text(out, NULL, string_pool__get(&paths, id));
	end_list(out, "],");
}

static void add_facts(struct buffer *out, const struct query *query)
{
	const struct profile *profile = query->profile;
	const time_t start =
		(time_t)((profile->start_unix_ns + (query->start - profile->start)) / SECOND);
	char date[64] = "";
	struct tm parts;

	if (localtime_r(&start, &parts))
		strftime(date, sizeof(date), "%F %T %Z", &parts);
	add_text(out, "title", profile->recording.target);
	buffer__format(out, "\"facts\":[\"%s at %u Hz\",",
		       units_duration(query->end - query->start).text, profile->recording.rate_hz);
	add_text(out, NULL, date);
	add_text(out, NULL, profile->recording.host);
	end_list(out, "],");
}

static void add_warnings(struct buffer *out, const struct advice *advice)
{
	buffer__add_string(out, "\"warnings\":[");
	vector_for_each(sentence, &advice->items)
		add_text(out, NULL, *sentence);
	end_list(out, "],");
}

static void add_words(struct buffer *out)
{
	buffer__add_string(out, "\"waitKinds\":[");
	for (unsigned kind = 0; kind < WAIT_KIND_COUNT; kind++)
		add_text(out, NULL, activity_key(kind));
	end_list(out, "],\"wakerKinds\":[");
	for (enum waker_kind waker = WAKER_NONE; waker <= WAKER_TIMER; waker++)
		add_text(out, NULL, waker == WAKER_NONE ? "" : waker_key(waker));
	end_list(out, "],");
}

void html_data__add_tables(const struct html_data *data, const struct query *query,
			   struct buffer *out)
{
	const struct profile *profile = query->profile;
	AUTO_FREE bool *shown_threads = memory_new(profile->threads.count, sizeof(bool));
	AUTO_FREE bool *shown_processes = memory_new(profile->processes.count, sizeof(bool));
	const struct tables tables = { data, query, profile, shown_threads, shown_processes, out };

	choose_threads(&tables);
	buffer__format(out, "{\"span\":{\"from\":%" PRId64 ",\"to\":%" PRId64 "},",
		       html_moment(profile, query->start), html_moment(profile, query->end) + 1);
	add_text(out, "measure", data->wait_count && !data->sample_count ? "waits" : "cpu");
	add_number(out, "nodeCount", (int64_t)data->tree.nodes.count);
	add_number(out, "sampleCount", (int64_t)data->sample_count);
	add_number(out, "waitCount", (int64_t)data->wait_count);
	add_facts(out, query);
	add_warnings(out, &data->advice);
	add_words(out);
	add_functions(out, &data->tree);
	add_processes(&tables);
	add_programs(&tables);
	add_threads(&tables);
	add_contexts(&tables);
	end_list(out, "}");
}
