/* What lifecycle events and samples tell of tasks. */
#include "base/clock.h"
#include "model/state.h"

/* A move to an unknown place is announced before it is made. */
#define LONGEST_MOVE MILLISECOND

/* A pid that is known is never overwritten. */
static void learn_ids(struct model *model, struct thread *thread, const struct task_identity *who,
		      uint64_t time)
{
	struct process *process = thread->process;

	if (thread->tid < 0 && who->tid > 0) {
		thread->first_tid = thread->tid = who->tid;
		model__note_change(model, &thread->entity);
	}
	if (process->pid < 0 && who->pid > 0) {
		process->pid = who->pid;
		model__note_change(model, &process->entity);
		model__doubt(model, process__current_program(process), time);
		process__claim_pid(model, process, time);
	}
}

static struct thread *find_or_add(struct model *model, const struct task_identity *who,
				  uint64_t time)
{
	struct thread *thread = thread__find(model, who, time);

	if (!thread)
		return thread__new(model,
				   process__find(model, who)
					   ?: process__new(model, who, time, NULL, false),
				   who, time);
	thread->last_seen = MAX(thread->last_seen, time);
	learn_ids(model, thread, who, time);
	return thread;
}

struct attribution model__resolve(struct model *model, const struct task_identity *who,
				  uint64_t time)
{
	struct thread *thread = find_or_add(model, who, time);
	struct program *program = program__of(model, thread->process, who, time);
	/* A sibling's exec swaps tids with the leader, which has exited but may still run. */
	const bool is_past_leader =
		thread->end && time >= thread->end && thread->tid == thread->process->pid;

	return (struct attribution){
		.thread = thread,
		.program = program,
		.tid = is_past_leader || who->tid < 0 ? thread->tid : who->tid,
		.is_loading = program && (who->flags & TASK_IN_EXEC) && time < program->loaded_at,
	};
}

static void set_parent(struct model *model, struct process *process, const struct thread *parent)
{
	if (!parent || process->parent_thread || parent->process == process)
		return;
	process->parent_thread = parent->entity.serial;
	process->parent_pid = parent->process->pid;
	model__note_change(model, &process->entity);
}

static void apply_birth(struct model *model, const struct task_event *event)
{
	const struct task_identity *who = &event->who;
	struct attribution parent = { 0 };

	if (event->origin.parent.task)
		parent = model__resolve(model, &event->origin.parent, event->time);
	struct process *process = process__find(model, who);

	if (process) {
		/* A census may have seen it before the side band said that its pid is new. */
		process__claim_pid(model, process, event->time);
	} else {
		process = process__new(model, who, event->time, parent.program,
				       event->origin.shares_memory);
		if (parent.program)
			model->observer.forked(model->observer.closure,
					       process__current_program(process), parent.program);
	}
	set_parent(model, process, parent.thread);
}

static void apply_presence(struct model *model, const struct task_event *event)
{
	const struct task_identity *who = &event->who, *parent_identity = &event->origin.parent;
	const struct thread *parent =
		parent_identity->task ? thread__find(model, parent_identity, event->time) : NULL;
	const struct attribution found = model__resolve(model, who, event->time);

	set_parent(model, found.thread->process, parent);
	if (!parent || !event->origin.shares_memory || !found.program)
		return;
	struct program *lender = program__of(model, parent->process, parent_identity, event->time);

	if (lender && lender->group != found.program->group)
		program__share_memory(model, found.program, lender, event->time);
}

static void apply_exec(struct model *model, const struct task_event *event, const char *text,
		       struct thread *thread, struct program *program)
{
	/* The kernel has swapped the tids already, so the event's own is always the pid. */
	if (event->exec.old_tid > 0 && thread->first_tid == thread->tid)
		thread->first_tid = event->exec.old_tid;
	if (program) {
		program->loaded_at = MIN(program->loaded_at, event->time);
		program->awaits_exe = false;
		program->exec_thread = thread->entity.serial;
		program->exec_tid = event->exec.old_tid > 0 ? event->exec.old_tid : thread->tid;
		program__set_arguments(model, program, text, event->text_size);
		model__note_change(model, &program->entity);
	}
	thread->tid = event->who.tid;
	/* A census overlooks a task whose tid changes beneath it. */
	if (thread->end)
		thread__revive(model, thread);
}

static void apply_exit(struct model *model, const struct task_event *event, struct thread *thread)
{
	thread__end(model, thread, event->time);
	if (event->exit.ends_process && !thread->process->end) {
		thread->process->exit_status = event->exit.status;
		process__end(model, thread->process, event->time);
	}
}

static void learn_details(struct model *model, const struct task_event *event,
			  struct thread *thread, struct program *program)
{
	struct process *process = thread->process;

	if (thread->cpu_before_ns == UINT64_MAX) {
		thread->cpu_before_ns = event->cpu_ns;
		thread->runnable_ns = event->runnable_ns;
	}
	if (event->runnable_ns > thread->runnable_ns) {
		model->runnable_ns += event->runnable_ns - thread->runnable_ns;
		thread->runnable_ns = event->runnable_ns;
	}
	const uint64_t cpu_ns = event->cpu_ns - MIN(thread->cpu_before_ns, event->cpu_ns);

	if (cpu_ns > thread->cpu_ns || strncmp(thread->comm, event->who.comm, COMM_BYTES) != 0)
		model__note_change(model, &thread->entity);
	thread->cpu_ns = MAX(thread->cpu_ns, cpu_ns);
	memcpy(thread->comm, event->who.comm, COMM_BYTES);
	if (process->inner_pid < 0 && event->inner_pid > 0) {
		process->inner_pid = event->inner_pid;
		model__note_change(model, &process->entity);
	}
	process->mount_namespace = event->mount_namespace ?: process->mount_namespace;
	if (program) {
		program->uid = event->uid;
		program->gid = event->gid;
	}
}

static struct thread *apply_free(struct model *model, const struct task_event *event)
{
	struct thread *thread = thread__find(model, &event->who, event->time);

	if (thread) {
		learn_details(model, event, thread, NULL);
		thread__end(model, thread, thread->last_seen);
		thread->freed_at = event->time;
	}
	return thread;
}

/* With -t, the mover may be a sibling that is not followed. */
static void apply_move(struct model *model, const struct task_event *event)
{
	struct process *process = process__find(model, &event->who);
	struct program *program =
		process ? program__of(model, process, &event->who, event->time) : NULL;

	model__mention(model, event->who.pid, event->time + (program ? 0 : LONGEST_MOVE));
	if (!program)
		return;
	if (event->move.to)
		map_group__move(program->group, event->move.from, event->move.to, event->move.size,
				event->time);
	else
		map_group__lose(program->group, event->time, event->time + LONGEST_MOVE);
	model__note_leftovers(model, process);
}

struct thread *model__apply_event(struct model *model, const struct task_event *event,
				  const char *text)
{
	switch (event->kind) {
	case EVENT_FREE:
		return apply_free(model, event);
	case EVENT_MOVE_CODE:
		apply_move(model, event);
		return NULL;
	case EVENT_BORN:
		apply_birth(model, event);
		break;
	case EVENT_PRESENT:
		apply_presence(model, event);
		break;
	default:
		break;
	}
	const struct attribution found = model__resolve(model, &event->who, event->time);

	if (event->kind == EVENT_EXEC)
		apply_exec(model, event, text, found.thread, found.program);
	else if (event->kind == EVENT_EXIT)
		apply_exit(model, event, found.thread);
	learn_details(model, event, found.thread, found.program);
	return found.thread;
}
