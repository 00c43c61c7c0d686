/*
 * Who ran what, at which time: see docs/model.md. It makes no system call, so any history can be
 * replayed into it.
 *
 * Everything that is applied must come in time order. Samples may then be resolved in any order,
 * at times from the last model__retire up to that of the last thing applied.
 */
#pragma once

#include "model/entities.h"

struct model_observer {
	/* `child` is the first program of a process that `parent` forked. */
	void (*forked)(void *closure, struct program *child, const struct program *parent);
	/* It is about to be freed. */
	void (*released)(void *closure, struct entity *entity);
	void *closure;
};

struct model;

/* CPU time that threads used before `start` is left out. */
struct model *model__new(const struct model_observer *observer, uint64_t start);
/* Accepts NULL. */
void model__free(struct model *model);

/* `text` is the event's own. Returns its thread, or NULL if there is none to follow. */
struct thread *model__apply_event(struct model *model, const struct task_event *event,
				  const char *text);

/* perf's side band, which knows processes only by pid. */
void model__apply_fork_mark(struct model *model, int32_t pid, uint64_t time);
void model__apply_exec_mark(struct model *model, int32_t pid, uint64_t time);
/* The program that is changing its mappings, for program__map; NULL if it is none of ours. */
struct program *model__mapper(struct model *model, int32_t pid, uint64_t time);
void program__map(struct model *model, struct program *program, const struct mapping *mapping);
/* They are copied. None leaves the old ones. */
void program__set_arguments(struct model *model, struct program *program, const char *arguments,
			    uint32_t size);
/* Side-band records between these times were lost. */
void model__apply_gap(struct model *model, uint64_t from, uint64_t until);

struct attribution {
	struct thread *thread;
	struct program *program; /* NULL if lost records hide it. */
	int32_t tid;
	bool is_loading; /* The user registers do not belong to `program`. */
};

/* What the model had missed is added, with unknown mappings. */
struct attribution model__resolve(struct model *model, const struct task_identity *who,
				  uint64_t time);

/* What /proc showed of a process. */
struct process_snapshot {
	uint64_t read_at; /* When the reading began. */
	const char *exe;  /* May be NULL, as may the arguments. */
	const char *arguments;
	uint32_t arguments_size;
	const struct mapping *mappings;
	size_t mapping_count;
};

/* Everything up to the end of the reading must have been applied. False if the snapshot is ignored,
 * since it may be of another program. */
bool model__repair(struct model *model, struct program *program,
		   const struct process_snapshot *snapshot);
/* The program's mappings have proved incomplete; from `time` on they await a repair. */
void model__doubt(struct model *model, struct program *program, uint64_t time);
/* A census that began at `time` has been applied: a thread not seen since has ended. */
void model__end_absent(struct model *model, uint64_t time);

/* Frees what no sample at `time` or later needs. Take the changes first. */
void model__retire(struct model *model, uint64_t time);

typedef void entity_visitor(void *closure, struct entity *entity);

/* Visits what is new or different since the last call. */
void model__take_changes(struct model *model, entity_visitor *visit, void *closure);
/* The visitor must not change the model. */
void model__visit(struct model *model, entity_visitor *visit, void *closure);

struct model_size {
	size_t threads, live_threads, processes;
};

struct model_size model__size(const struct model *model);
/* How long threads have waited for a CPU while followed, as far as their events have told. */
uint64_t model__runnable_ns(const struct model *model);
