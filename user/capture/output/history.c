#include "capture/output/history.h"

#include "capture/attachments.h"

/* What the files have been told of an entity. */
struct written {
	uint64_t epoch, digest;
	size_t queue_place; /* From 1, while a change waits to be written. */

	/* Of a thread. */
	uint64_t cpu_in_earlier_files;
	uint64_t context_epoch;
	uint32_t context;
	struct profile_context context_key; /* Its comm is the one below. */
	char comm[COMM_BYTES];
};

static struct written *written_of(struct entity *entity)
{
	return attachment__get(entity, FOR_HISTORY, sizeof(struct written));
}

static bool is_written(const struct history *history, struct entity *entity)
{
	return written_of(entity)->epoch == history->file->epoch;
}

/* Whether a record with these contents has yet to be written to this file, as it then must be. */
static bool is_news(const struct history *history, struct entity *entity, const uint64_t *contents,
		    size_t size)
{
	struct written *written = written_of(entity);
	const uint64_t digest = hash_bytes(contents, size);

	if (is_written(history, entity) && written->digest == digest)
		return false;
	written->epoch = history->file->epoch;
	written->digest = digest;
	return true;
}

static bool is_launcher(const struct history *history, const struct process *process)
{
	return process->pid == history->launcher_pid && !process->parent_thread;
}

/* The command's life begins when it is let go, not when we forked it. */
static uint64_t start_of(const struct history *history, const struct process *process,
			 uint64_t start)
{
	return is_launcher(history, process) ? MAX(start, history->launched_at) : start;
}

static void write_program(const struct history *history, struct program *program)
{
	const uint64_t contents[] = { program->start, program->exec_thread, program->exec_tid,
				      program->arguments_size, program->exe != NULL };
	const struct process *process = program->process;

	if (is_launcher(history, process) && !program->from_exec)
		return;
	if (is_news(history, &program->entity, contents, sizeof(contents)))
		profile_writer__set_program(history->file->writer, program->entity.serial,
					    &(struct profile_program){
						    .process = process->entity.serial,
						    .exe = program->exe,
						    .arguments = program->arguments,
						    .arguments_size = program->arguments_size,
						    .start = program->start,
						    .from_exec = program->from_exec,
						    .exec_thread = program->exec_thread,
						    .exec_tid = program->exec_tid,
					    });
}

static void write_process(const struct history *history, struct process *process)
{
	const uint64_t contents[] = { process->pid, process->inner_pid, process->parent_thread,
				      process->end };

	if (!is_news(history, &process->entity, contents, sizeof(contents)))
		return;
	profile_writer__set_process(history->file->writer, process->entity.serial,
				    &(struct profile_process){
					    .pid = process->pid,
					    .inner_pid = process->inner_pid,
					    .parent_thread = process->parent_thread,
					    .start = start_of(history, process, process->start),
					    .end = process->end,
					    .exit_status = process->exit_status,
				    });
	if (process->programs.count)
		write_program(history, process__current_program(process));
}

static enum thread_kind kind_of(const struct thread *thread)
{
	if (thread->flags & TASK_IS_KERNEL)
		return THREAD_KERNEL;
	return thread->flags & TASK_IS_IO_WORKER ? THREAD_IO_WORKER : THREAD_USER;
}

static void write_thread(const struct history *history, struct thread *thread)
{
	const uint64_t cpu_ns = thread->cpu_ns - written_of(&thread->entity)->cpu_in_earlier_files;
	const uint64_t contents[] = { thread->first_tid, thread->end, cpu_ns,
				      hash_bytes(thread->comm, COMM_BYTES) };

	write_process(history, thread->process);
	if (is_news(history, &thread->entity, contents, sizeof(contents)))
		profile_writer__set_thread(
			history->file->writer, thread->entity.serial,
			&(struct profile_thread){
				.process = thread->process->entity.serial,
				.tid = thread->first_tid,
				.comm = thread->comm,
				.kind = kind_of(thread),
				.start = start_of(history, thread->process, thread->start),
				.end = thread->end,
				.cpu_ns = cpu_ns,
			});
}

static void write_entity(struct history *history, struct entity *entity)
{
	written_of(entity)->queue_place = 0;
	if (!history->file->writer)
		return;
	if (entity->kind == ENTITY_THREAD)
		write_thread(history, (struct thread *)entity);
	else if (entity->kind == ENTITY_PROCESS)
		write_process(history, (struct process *)entity);
	else
		write_program(history, (struct program *)entity);
}

void history__note_change(struct history *history, struct entity *entity)
{
	struct written *written = written_of(entity);

	if (written->queue_place)
		return;
	vector_push(&history->queue, entity);
	written->queue_place = history->queue.count;
}

void history__flush(struct history *history)
{
	vector_for_each(entity, &history->queue)
		if (*entity)
			write_entity(history, *entity);
	history->queue.count = 0;
}

void history__release(struct history *history, struct entity *entity)
{
	const size_t place = written_of(entity)->queue_place;

	if (!place)
		return;
	history->queue.items[place - 1] = NULL;
	write_entity(history, entity);
}

static void settle_cpu_time(UNUSED void *closure, struct entity *entity)
{
	if (entity->kind == ENTITY_THREAD)
		written_of(entity)->cpu_in_earlier_files = ((struct thread *)entity)->cpu_ns;
}

void history__end_file(struct history *history, struct model *model)
{
	history__flush(history);
	model__visit(model, settle_cpu_time, NULL);
	table__free(&history->outsiders);
}

void history__free(struct history *history)
{
	vector_free(&history->queue);
	table__free(&history->outsiders);
}

static uint32_t add_context(const struct history *history, struct profile_context context,
			    const char comm[COMM_BYTES])
{
	char terminated[COMM_BYTES + 1] = "";

	context.comm = memcpy(terminated, comm, COMM_BYTES);
	return profile_writer__add_context(history->file->writer, &context);
}

uint32_t history__context(struct history *history, const struct attribution *found,
			  const struct task_identity *who, profile_ref cgroup)
{
	struct written *written = written_of(&found->thread->entity);
	const struct profile_context key = {
		.thread = found->thread->entity.serial,
		.program = found->program ? found->program->entity.serial : 0,
		.cgroup = cgroup,
		.pid = found->thread->process->pid,
		.tid = found->tid,
	};

	if (written->context_epoch == history->file->epoch &&
	    memcmp(&written->context_key, &key, sizeof(key)) == 0 &&
	    memcmp(written->comm, who->comm, COMM_BYTES) == 0)
		return written->context;

	/* Each file stands alone, so it repeats what its samples refer to. */
	if (!is_written(history, &found->thread->entity))
		history__note_change(history, &found->thread->entity);
	if (found->program && !is_written(history, &found->program->entity))
		history__note_change(history, &found->program->entity);
	written->context_epoch = history->file->epoch;
	written->context_key = key;
	memcpy(written->comm, who->comm, COMM_BYTES);
	return written->context = add_context(history, key, who->comm);
}

uint32_t history__outside_context(struct history *history, const struct task_identity *who)
{
	uint64_t *context =
		table__slot(&history->outsiders, (uint64_t)who->pid << 32 | (uint32_t)who->tid,
			    hash_bytes(who->comm, COMM_BYTES));

	if (!*context)
		*context = add_context(history,
				       (struct profile_context){ .pid = who->pid, .tid = who->tid },
				       who->comm);
	return *context;
}
