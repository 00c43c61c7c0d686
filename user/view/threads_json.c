/* `threads --json`. */
#include <sys/wait.h>

#include "query/words.h"
#include "view/json_parts.h"
#include "view/threads.h"

static void add_program(const struct profile_program *program, struct json *json)
{
	AUTO(buffer__free) struct buffer storage = { 0 };
	argument_list arguments = { 0 };

	program_arguments(program, &storage, &arguments);
	json__begin_object(json, NULL);
	json__known_string(json, "exe", program->exe);
	json__begin_array(json, "arguments");
	vector_for_each(argument, &arguments)
		json__string(json, NULL, *argument);
	json__end_array(json);
	json__count(json, "start", program->start);
	json__bool(json, "from_exec", program->from_exec);
	json__known_count(json, "exec_thread", program->exec_thread);
	if (program->exec_thread)
		json__integer(json, "exec_tid", program->exec_tid);
	else
		json__null(json, "exec_tid");
	json__end_object(json);
	vector_free(&arguments);
}

static void add_thread(const struct profile *profile, const struct tree_thread *thread,
		       struct json *json)
{
	static const char *const kinds[] = {
		[THREAD_USER] = "user",
		[THREAD_KERNEL] = "kernel",
		[THREAD_IO_WORKER] = "io_worker",
		[THREAD_UNKNOWN] = "unknown",
	};
	const struct profile_thread *facts = &profile->threads.items[thread->ref];

	json__begin_object(json, NULL);
	json__count(json, "id", thread->ref);
	json__integer(json, "tid", facts->tid);
	json__string(json, "comm", facts->comm);
	json__string(json, "kind", kinds[facts->kind]);
	json__count(json, "start", facts->start);
	json__known_count(json, "end", facts->end);
	json__count(json, "life_ns", thread->life_ns);
	json__count(json, "samples", thread->samples);
	json__count(json, "value", thread->value);
	json__count(json, "cpu_ns", thread->activity_ns[ACTIVITY_RUNNING]);
	if (profile->recording.off_cpu)
		json__activities(json, "activity_ns", thread->activity_ns);
	json__end_object(json);
}

static void add_ending(const struct profile_process *process, struct json *json)
{
	const int status = process->exit_status;
	const bool is_known = process->end && status != UNKNOWN_STATUS;

	json__known_count(json, "end", process->end);
	if (is_known && !WIFSIGNALED(status))
		json__count(json, "exit_code", WEXITSTATUS(status));
	else
		json__null(json, "exit_code");
	json__known_count(json, "signal", is_known && WIFSIGNALED(status) ? WTERMSIG(status) : 0);
}

static void add_process(const struct process_tree *tree, const struct profile *profile,
			profile_ref ref, struct json *json)
{
	const struct tree_process *process = &tree->processes.items[ref];
	const struct profile_process *facts = &profile->processes.items[ref];

	json__begin_object(json, NULL);
	json__count(json, "id", ref);
	json__known_count(json, "parent", process->parent);
	json__known_count(json, "parent_thread", facts->parent_thread);
	json__count(json, "depth", process->depth);
	json__integer(json, "pid", facts->pid);
	json__integer(json, "inner_pid", facts->inner_pid);
	json__container(json, &profile->cgroups.items[process->cgroup]);
	json__count(json, "start", facts->start);
	add_ending(facts, json);
	json__count(json, "cpu_ns", process->activity_ns[ACTIVITY_RUNNING]);
	json__count(json, "value", process->value);
	json__count(json, "family_cpu_ns", process->family_cpu_ns);
	json__begin_array(json, "programs");
	vector_for_each(program, &process->programs)
		add_program(&profile->programs.items[*program], json);
	json__end_array(json);
	json__begin_array(json, "threads");
	vector_for_each(thread, &process->threads)
		add_thread(profile, thread, json);
	json__end_array(json);
	json__end_object(json);
}

void threads_print_json(const struct process_tree *tree, const struct query *query, FILE *out)
{
	AUTO(json__free) struct json json = { 0 };

	json__begin_object(&json, NULL);
	json__event(&json, &query->measure);
	json__count(&json, "start", query->start);
	json__count(&json, "end", query->end);
	json__begin_array(&json, "processes");
	vector_for_each(ref, &tree->order)
		add_process(tree, query->profile, *ref, &json);
	json__end_array(&json);
	json__end_object(&json);
	json__print_line(&json, out);
}
