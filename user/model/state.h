/* The model's insides, for its own files. */
#pragma once

#include "base/table.h"
#include "model/model.h"

enum {
	PID_BUCKETS = 4096
};

struct model {
	struct model_observer observer;
	uint64_t start;
	uint64_t last_serial;
	struct table threads;	 /* By task address: its latest owner. */
	struct table processes;	 /* By global tgid and start time. */
	struct table pid_owners; /* By pid: the process that the side band means. */
	VECTOR(struct entity *) changed;
	VECTOR(struct thread *) ended_threads;
	VECTOR(struct process *) with_leftovers;
	VECTOR(struct program *) abandoned; /* In no process's list. */
	struct model_size size;
	uint64_t runnable_ns;
	uint64_t gap_end; /* Of the latest loss in the side band. */
	/* When the side band last spoke of any pid in the bucket. A process that is discovered late
	 * has missed no record after that. */
	uint64_t last_mention[PID_BUCKETS];
	uint64_t latest_mention; /* Of any pid. */
};

static inline void model__note_change(struct model *model, struct entity *entity)
{
	if (!entity->changed)
		vector_push(&model->changed, entity);
	entity->changed = true;
}

static inline void model__enrol(struct model *model, struct entity *entity, enum entity_kind kind)
{
	*entity = (struct entity){ .kind = kind, .serial = ++model->last_serial };
	model__note_change(model, entity);
}

static inline void model__release(struct model *model, struct entity *entity)
{
	model->observer.released(model->observer.closure, entity);
}

static inline void model__note_leftovers(struct model *model, struct process *process)
{
	if (!process->has_leftovers)
		vector_push(&model->with_leftovers, process);
	process->has_leftovers = true;
}

static inline uint64_t model__last_mention(const struct model *model, int32_t pid)
{
	return model->last_mention[(uint32_t)pid % PID_BUCKETS];
}

static inline void model__mention(struct model *model, int32_t pid, uint64_t time)
{
	model->latest_mention = MAX(model->latest_mention, time);
	model->last_mention[(uint32_t)pid % PID_BUCKETS] =
		MAX(model__last_mention(model, pid), time);
}

/* threads.c */

struct thread *thread__find(const struct model *model, const struct task_identity *who,
			    uint64_t time);
struct thread *thread__new(struct model *model, struct process *process,
			   const struct task_identity *who, uint64_t time);
void thread__end(struct model *model, struct thread *thread, uint64_t time);
void thread__revive(struct model *model, struct thread *thread);
void thread__free(struct model *model, struct thread *thread);

/* processes.c */

struct process *process__find(const struct model *model, const struct task_identity *who);
/* With `parent`, it has that program's mappings; without, they are unknown. */
struct process *process__new(struct model *model, const struct task_identity *who, uint64_t time,
			     struct program *parent, bool shares_memory);
/* The side band's records for its pid are this process's, unless a younger one has that pid. */
void process__claim_pid(struct model *model, struct process *process, uint64_t time);
void process__end(struct model *model, struct process *process, uint64_t time);
/* Returns whether there is more to prune later. */
bool process__prune(struct model *model, struct process *process, uint64_t time);
void process__free(struct model *model, struct process *process);

/* programs.c */

/* Takes `group`; NULL stands for mappings that are unknown. */
struct program *program__new(struct model *model, struct process *process, uint32_t exec_count,
			     uint64_t start, struct map_group *group);
/* Makes it the process's current program. */
void program__begin(struct model *model, struct program *program);
void program__set_exe(struct model *model, struct program *program, const char *exe);
/* They have turned out to run in one address space. */
void program__share_memory(struct model *model, struct program *program, struct program *lender,
			   uint64_t time);
void program__free(struct model *model, struct program *program);
/* The program that `who` ran at `time`, which is added if it was missed; NULL if it cannot be
 * told. */
struct program *program__of(struct model *model, struct process *process,
			    const struct task_identity *who, uint64_t time);
