/* The model as a whole: visiting it, and letting go of what has ended. */
#include "base/clock.h"
#include "model/state.h"

/* How long to keep a thread that has ended, is silent and has not been freed: it is a zombie, or
 * its last event was lost. */
#define UNFREED_THREAD_LIFE (2 * SECOND)

struct model *model__new(const struct model_observer *observer, uint64_t start)
{
	struct model *model = NEW(struct model);

	model->observer = *observer;
	model->start = start;
	return model;
}

static void free_abandoned(struct model *model)
{
	vector_for_each(program, &model->abandoned)
		program__free(model, *program);
	vector_free(&model->abandoned);
}

void model__free(struct model *model)
{
	VECTOR(struct process *) processes = { 0 };

	if (!model)
		return;
	free_abandoned(model);
	table_for_each(entry, &model->processes)
		vector_push(&processes, table_entry__pointer(entry));
	vector_for_each(process, &processes) {
		while ((*process)->threads)
			thread__free(model, (*process)->threads);
		process__free(model, *process);
	}
	vector_free(&processes);
	table__free(&model->threads);
	table__free(&model->processes);
	table__free(&model->pid_owners);
	vector_free(&model->changed);
	vector_free(&model->ended_threads);
	vector_free(&model->with_leftovers);
	free(model);
}

void model__end_absent(struct model *model, uint64_t time)
{
	table_for_each(entry, &model->processes) {
		const struct process *process = table_entry__pointer(entry);

		for (struct thread *thread = process->threads; thread;
		     thread = thread->next_sibling)
			if (thread->last_seen < time)
				thread__end(model, thread, thread->last_seen);
	}
}

static bool is_past(const struct thread *thread, uint64_t time)
{
	return thread->freed_at < time || thread->last_seen + UNFREED_THREAD_LIFE < time;
}

static void retire_threads(struct model *model, uint64_t time)
{
	size_t kept = 0;

	vector_for_each(ended, &model->ended_threads) {
		struct process *process = (*ended)->process;

		if (!is_past(*ended, time)) {
			model->ended_threads.items[kept++] = *ended;
			continue;
		}
		thread__free(model, *ended);
		if (!process->threads)
			model__note_leftovers(model, process);
	}
	model->ended_threads.count = kept;
}

static void retire_leftovers(struct model *model, uint64_t time)
{
	size_t kept = 0;

	vector_for_each(listed, &model->with_leftovers) {
		struct process *process = *listed;

		if (!process->threads)
			process__free(model, process);
		else if ((process->has_leftovers = process__prune(model, process, time)))
			model->with_leftovers.items[kept++] = process;
	}
	model->with_leftovers.count = kept;
}

void model__retire(struct model *model, uint64_t time)
{
	free_abandoned(model);
	retire_threads(model, time);
	retire_leftovers(model, time);
}

void model__take_changes(struct model *model, entity_visitor *visit, void *closure)
{
	vector_for_each(entity, &model->changed) {
		(*entity)->changed = false;
		visit(closure, *entity);
	}
	model->changed.count = 0;
}

void model__visit(struct model *model, entity_visitor *visit, void *closure)
{
	table_for_each(entry, &model->processes) {
		struct process *process = table_entry__pointer(entry);

		visit(closure, &process->entity);
		vector_for_each(program, &process->programs)
			visit(closure, &(*program)->entity);
		for (struct thread *thread = process->threads; thread;
		     thread = thread->next_sibling)
			visit(closure, &thread->entity);
	}
}

struct model_size model__size(const struct model *model)
{
	return model->size;
}

uint64_t model__runnable_ns(const struct model *model)
{
	return model->runnable_ns;
}
