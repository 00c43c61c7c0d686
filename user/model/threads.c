/* Threads, found by the address of their task_struct and the time. */
#include "base/clock.h"
#include "model/state.h"

static struct thread *latest_owner(const struct model *model, uint64_t task)
{
	return table__get_pointer(&model->threads, task, 0);
}

static bool is_same_task(const struct thread *thread, const struct task_identity *who)
{
	/* A non-leader's exec gives it the start time of its process. */
	return who->start_time == thread->start ||
	       (who->start_time == thread->process->start &&
		who->global_tgid == thread->process->global_tgid);
}

struct thread *thread__find(const struct model *model, const struct task_identity *who,
			    uint64_t time)
{
	struct thread *thread = latest_owner(model, who->task);

	while (thread && thread->owns_task_from > time)
		thread = thread->earlier_owner;
	return thread && time <= thread->freed_at && is_same_task(thread, who) ? thread : NULL;
}

/* Puts the thread among its address's owners, as the one at `time`. */
static void take_task(struct model *model, struct thread *thread, uint64_t time)
{
	struct thread *latest = latest_owner(model, thread->task);
	struct thread **link = &latest;

	while (*link && (*link)->owns_task_from > time)
		link = &(*link)->earlier_owner;
	struct thread *earlier = *link;

	thread->earlier_owner = earlier;
	thread->owns_task_from = MIN(thread->start, time);
	*link = thread;
	table__put_pointer(&model->threads, thread->task, 0, latest);
	if (!earlier)
		return;
	/* Its end may have been missed, but its address is taken. */
	thread->owns_task_from = MAX(thread->owns_task_from, MIN(earlier->last_seen + 1, time));
	thread__end(model, earlier, earlier->last_seen);
	earlier->freed_at = MIN(earlier->freed_at, time);
}

struct thread *thread__new(struct model *model, struct process *process,
			   const struct task_identity *who, uint64_t time)
{
	struct thread *thread = NEW(struct thread);

	*thread = (struct thread){
		.process = process,
		.task = who->task,
		.first_tid = who->tid,
		.tid = who->tid,
		.flags = who->flags,
		.start = who->start_time,
		.last_seen = time,
		.freed_at = END_OF_TIME,
		.cpu_before_ns = who->start_time >= model->start ? 0 : UINT64_MAX,
		.next_sibling = process->threads,
		.sibling_link = &process->threads,
	};
	memcpy(thread->comm, who->comm, COMM_BYTES);
	model__enrol(model, &thread->entity, ENTITY_THREAD);
	if (process->threads)
		process->threads->sibling_link = &thread->next_sibling;
	process->threads = thread;
	model->size.threads++;
	model->size.live_threads++;
	take_task(model, thread, time);
	return thread;
}

void thread__end(struct model *model, struct thread *thread, uint64_t time)
{
	if (thread->end)
		return;
	thread->end = time;
	model->size.live_threads--;
	vector_push(&model->ended_threads, thread);
	model__note_change(model, &thread->entity);
}

void thread__revive(struct model *model, struct thread *thread)
{
	vector_for_each(ended, &model->ended_threads)
		if (*ended == thread) {
			*ended = model->ended_threads.items[--model->ended_threads.count];
			thread->end = 0;
			model->size.live_threads++;
		}
}

void thread__free(struct model *model, struct thread *thread)
{
	struct thread *latest = latest_owner(model, thread->task);
	struct thread **link = &latest;

	while (*link && *link != thread)
		link = &(*link)->earlier_owner;
	*link = thread->earlier_owner;
	if (latest)
		table__put_pointer(&model->threads, thread->task, 0, latest);
	else
		table__remove(&model->threads, thread->task, 0);

	*thread->sibling_link = thread->next_sibling;
	if (thread->next_sibling)
		thread->next_sibling->sibling_link = thread->sibling_link;
	model->size.threads--;
	model__release(model, &thread->entity);
	free(thread);
}
