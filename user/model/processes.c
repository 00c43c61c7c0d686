/* Processes, and which of them a pid means. */
#include "base/clock.h"
#include "model/state.h"

struct process *process__find(const struct model *model, const struct task_identity *who)
{
	return table__get_pointer(&model->processes, who->global_tgid, who->process_start);
}

static struct program *inherited_program(struct model *model, struct process *process,
					 struct program *parent, bool shares_memory)
{
	struct program *program = program__new(model, process, parent->exec_count, process->start,
					       shares_memory ? map_group__get(parent->group)
							     : map_group__clone(parent->group));

	program__set_exe(model, program, parent->exe);
	program__set_arguments(model, program, parent->arguments, parent->arguments_size);
	return program;
}

struct process *process__new(struct model *model, const struct task_identity *who, uint64_t time,
			     struct program *parent, bool shares_memory)
{
	struct process *process = NEW(struct process);

	*process = (struct process){ .global_tgid = who->global_tgid,
				     .pid = who->pid,
				     .inner_pid = -1,
				     .parent_pid = -1,
				     .start = who->process_start,
				     .exit_status = -1 };
	model__enrol(model, &process->entity, ENTITY_PROCESS);
	table__put_pointer(&model->processes, process->global_tgid, process->start, process);
	model->size.processes++;

	struct program *program =
		parent ? inherited_program(model, process, parent, shares_memory)
		       : program__new(model, process, who->exec_count, process->start, NULL);

	program->exec_count = who->exec_count;
	program->loaded_at = who->flags & TASK_IN_EXEC ? END_OF_TIME : time;
	program->last_seen = who->flags & TASK_HAS_NO_IMAGE ? process->start : time;
	program__begin(model, program);
	process__claim_pid(model, process, time);
	return process;
}

static struct process *pid_owner(const struct model *model, int32_t pid)
{
	return table__get_pointer(&model->pid_owners, pid, 0);
}

/* The side band no longer reaches it, so its mappings cannot be kept right. */
static void disown_pid(struct model *model, struct process *process, uint64_t time)
{
	table__remove(&model->pid_owners, process->pid, 0);
	if (!process->end)
		model__doubt(model, process__current_program(process), time);
}

void process__claim_pid(struct model *model, struct process *process, uint64_t time)
{
	struct process *owner = pid_owner(model, process->pid);

	if (process->pid <= 0 || owner == process || (owner && owner->start > process->start))
		return;
	if (owner)
		disown_pid(model, owner, time);
	table__put_pointer(&model->pid_owners, process->pid, 0, process);
}

/* The process of ours that a side-band record is about, or NULL. */
static struct process *mentioned(struct model *model, int32_t pid, uint64_t time)
{
	model__mention(model, pid, time);
	return pid_owner(model, pid);
}

void model__apply_fork_mark(struct model *model, int32_t pid, uint64_t time)
{
	struct process *earlier = mentioned(model, pid, time);

	if (earlier)
		disown_pid(model, earlier, time);
}

void model__apply_exec_mark(struct model *model, int32_t pid, uint64_t time)
{
	struct process *process = mentioned(model, pid, time);

	if (!process || process->end)
		return;
	struct program *program =
		TAKE(process->next_program) ?: program__new(model, process, 0, time, NULL);

	map_group__put(program->group);
	program->group = map_group__new();
	program->exec_count = process__current_program(process)->exec_count + 1;
	program->marked_at = time;
	program->from_exec = true;
	program->loaded_at = END_OF_TIME;
	program->last_seen = time;
	program->awaits_exe = time >= model->gap_end;
	if (time < model->gap_end)
		map_group__lose(program->group, time, model->gap_end);
	program__begin(model, program);
}

struct program *model__mapper(struct model *model, int32_t pid, uint64_t time)
{
	const struct process *process = mentioned(model, pid, time);

	if (!process || process->end)
		return NULL;
	struct program *program = process__current_program(process);

	/* If the gap hid an exec, this mapping is not for the others who share the group. */
	if (program->last_seen < model->gap_end && map_group__is_shared(program->group)) {
		model__doubt(model, program, time);
		return NULL;
	}
	return program;
}

void model__apply_gap(struct model *model, uint64_t from, uint64_t until)
{
	model->gap_end = MAX(model->gap_end, until);
	table_for_each(entry, &model->processes) {
		struct process *process = table_entry__pointer(entry);
		struct program *program = process__current_program(process);

		/* The next exec record may now be of a later exec. */
		if (process->next_program)
			vector_push(&model->abandoned, TAKE(process->next_program));
		program->awaits_exe = false;
		map_group__lose(program->group, from, until);
		model__note_leftovers(model, process);
	}
}

bool model__repair(struct model *model, struct program *program,
		   const struct process_snapshot *snapshot)
{
	struct process *process = program->process;

	if (program != process__current_program(process) || program->loaded_at == END_OF_TIME ||
	    process != pid_owner(model, process->pid) ||
	    !map_group__wants_repair(program->group, snapshot->read_at))
		return false;
	map_group__repair(program->group, snapshot->mappings, snapshot->mapping_count,
			  snapshot->read_at);
	if (!program->exe)
		program__set_exe(model, program, snapshot->exe);
	if (!program->arguments)
		program__set_arguments(model, program, snapshot->arguments,
				       snapshot->arguments_size);
	return true;
}

void process__end(struct model *model, struct process *process, uint64_t time)
{
	struct program *program = process__current_program(process);

	if (process->end)
		return;
	process->end = program->end = time;
	model__note_change(model, &process->entity);
	model__note_change(model, &program->entity);
}

/* Samples go on bearing a program's exec count for a while after the next one has begun. */
static bool is_replaced(struct program *const *program, uint64_t time)
{
	const struct program *next = program[1];

	return (*program)->end < time &&
	       (next->loaded_at < time || (next->end && next->end < time));
}

bool process__prune(struct model *model, struct process *process, uint64_t time)
{
	size_t old = 0;

	while (old + 1 < process->programs.count &&
	       is_replaced(process->programs.items + old, time))
		program__free(model, process->programs.items[old++]);
	process->programs.count -= old;
	memmove(process->programs.items, process->programs.items + old,
		process->programs.count * sizeof(struct program *));
	return map_group__prune(process__current_program(process)->group, time) ||
	       process->programs.count > 1;
}

void process__free(struct model *model, struct process *process)
{
	if (pid_owner(model, process->pid) == process)
		table__remove(&model->pid_owners, process->pid, 0);
	table__remove(&model->processes, process->global_tgid, process->start);
	vector_for_each(program, &process->programs)
		program__free(model, *program);
	vector_free(&process->programs);
	if (process->next_program)
		program__free(model, process->next_program);
	model->size.processes--;
	model__release(model, &process->entity);
	free(process);
}
