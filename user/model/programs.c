/* A process's programs, and which of them a task ran at some time. */
#include "base/clock.h"
#include "model/state.h"

static struct map_group *unknown_mappings(struct model *model, const struct process *process)
{
	struct map_group *group = map_group__new();

	map_group__lose(group, 0, MAX(model->gap_end, model__last_mention(model, process->pid)));
	return group;
}

struct program *program__new(struct model *model, struct process *process, uint32_t exec_count,
			     uint64_t start, struct map_group *group)
{
	struct program *program = NEW(struct program);

	*program = (struct program){ .process = process,
				     .group = group ?: unknown_mappings(model, process),
				     .exec_count = exec_count,
				     .start = start,
				     .uid = UINT32_MAX,
				     .gid = UINT32_MAX,
				     .exec_tid = -1 };
	model__enrol(model, &program->entity, ENTITY_PROGRAM);
	return program;
}

void program__begin(struct model *model, struct program *program)
{
	struct process *process = program->process;

	if (process->programs.count) {
		struct program *before = process__current_program(process);

		before->end = MAX(program->start, before->last_seen);
		model__note_change(model, &before->entity);
		model__note_leftovers(model, process);
	}
	program->end = process->end;
	vector_push(&process->programs, program);
	model__note_change(model, &program->entity);
}

void program__set_exe(struct model *model, struct program *program, const char *exe)
{
	if (!exe)
		return;
	free(program->exe);
	program->exe = string_copy(exe);
	model__note_change(model, &program->entity);
}

void program__set_arguments(struct model *model, struct program *program, const char *arguments,
			    uint32_t size)
{
	if (!size)
		return;
	program->arguments = memcpy(memory_resize(program->arguments, size, 1), arguments, size);
	program->arguments_size = size;
	model__note_change(model, &program->entity);
}

void program__free(struct model *model, struct program *program)
{
	model__release(model, &program->entity);
	map_group__put(program->group);
	free(program->exe);
	free(program->arguments);
	free(program);
}

void program__map(struct model *model, struct program *program, const struct mapping *mapping)
{
	/* Exec maps the program before its interpreter, and only a stack before that. */
	if (program->awaits_exe && *mapping->file->path && mapping->file->kind != MAPPED_VDSO) {
		program__set_exe(model, program, mapping->file->path);
		program->awaits_exe = false;
	}
	map_group__add(program->group, mapping);
	model__note_leftovers(model, program->process);
}

void model__doubt(struct model *model, struct program *program, uint64_t time)
{
	/* A sample may raise the doubt, when later changes have been applied already. */
	map_group__lose(program->group, time, MAX(time, model->latest_mention));
	model__note_leftovers(model, program->process);
}

void program__share_memory(struct model *model, struct program *program, struct program *lender,
			   uint64_t time)
{
	model__doubt(model, lender, time);
	map_group__put(program->group);
	program->group = map_group__get(lender->group);
}

static struct program *with_count(const struct process *process, uint32_t exec_count)
{
	for (size_t i = process->programs.count; i--;)
		if (process->programs.items[i]->exec_count == exec_count)
			return process->programs.items[i];
	return NULL;
}

/* The address space has been switched, but the exec is not yet counted or in the side band. */
static struct program *program_after(struct model *model, struct program *old, uint64_t time)
{
	struct process *process = old->process;
	struct program *next = with_count(process, old->exec_count + 1);

	/* This exec's record may have fallen in a gap, or come before the process was known. */
	if (old->last_seen < MAX(model->gap_end, map_group__followed_since(old->group)))
		return NULL;
	if (!next && old == process__current_program(process)) {
		next = process->next_program =
			process->next_program
				?: program__new(model, process, old->exec_count + 1, time, NULL);
		next->from_exec = true;
		next->loaded_at = END_OF_TIME;
	}
	if (next && time < next->start) {
		next->start = time;
		model__note_change(model, &next->entity);
	}
	return next;
}

/* A task has counted more execs than the model has. */
static struct program *missed_program(struct model *model, struct process *process,
				      const struct task_identity *who, uint64_t time)
{
	struct program *program = process__current_program(process);

	if (time < program->start)
		return NULL;
	/* With no gap since the side band's last exec record, this is that program, and only the
	 * execs before it were missed. */
	if (program->marked_at && program->marked_at >= model->gap_end &&
	    program->loaded_at == END_OF_TIME) {
		program->exec_count = who->exec_count;
		return program;
	}
	if (process->next_program) {
		program = TAKE(process->next_program);
		map_group__put(program->group);
		program->group = unknown_mappings(model, process);
		program__begin(model, program);
		if (program->exec_count == who->exec_count)
			return program;
	}
	program = program__new(model, process, who->exec_count, time, NULL);
	program->from_exec = true;
	program->loaded_at = END_OF_TIME;
	program__begin(model, program);
	return program;
}

struct program *program__of(struct model *model, struct process *process,
			    const struct task_identity *who, uint64_t time)
{
	const int32_t ahead =
		(int32_t)(who->exec_count - process__current_program(process)->exec_count);
	const uint32_t switched = TASK_IN_EXEC | TASK_HAS_NO_IMAGE;
	struct program *program = ahead > 0 ? missed_program(model, process, who, time)
					    : with_count(process, who->exec_count);

	if (!program || time < program->start)
		return NULL;
	if ((who->flags & switched) == switched && time >= program->loaded_at)
		return program_after(model, program, time);
	if (!(who->flags & TASK_IN_EXEC))
		program->loaded_at = MIN(program->loaded_at, time);
	if (!(who->flags & TASK_HAS_NO_IMAGE))
		program->last_seen = MAX(program->last_seen, time);
	return program;
}
