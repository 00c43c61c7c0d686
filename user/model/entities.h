/*
 * Threads, processes and programs. The model owns and changes them; others only read them, apart
 * from `attachments`. A pointer to one stays valid until the next model__retire.
 */
#pragma once

#include "base/vector.h"
#include "bpf/records.h"
#include "model/map_group.h"

enum entity_kind {
	ENTITY_THREAD,
	ENTITY_PROCESS,
	ENTITY_PROGRAM,
};

/* The first member of each. */
struct entity {
	enum entity_kind kind;
	bool changed;
	uint64_t serial;   /* Never reused, and never 0. */
	void *attachments; /* The observer's. */
};

/* What a process runs from one exec to the next. */
struct program {
	struct entity entity;
	struct process *process;
	struct map_group *group;
	uint32_t exec_count;
	uint64_t start, end; /* `end` is 0 while it runs. */
	uint64_t marked_at;  /* When the side band told of its exec; 0 if it did not. */
	uint64_t loaded_at;  /* Until then, registers belong to the program before. */
	uint64_t last_seen;  /* When it was last known to be the current one. */
	char *exe;	     /* NULL if unknown. */
	char *arguments;
	uint32_t arguments_size;
	uint32_t uid, gid; /* UINT32_MAX if unknown. */
	bool from_exec;
	bool awaits_exe;      /* The next file that is mapped is the executable. */
	uint64_t exec_thread; /* A serial, or 0. */
	int32_t exec_tid;
};

struct process {
	struct entity entity;
	uint32_t global_tgid;
	int32_t pid, inner_pid, parent_pid; /* -1 if unknown. */
	uint32_t mount_namespace;	    /* As of its latest event; 0 if unknown. */
	uint64_t parent_thread;		    /* A serial, or 0. */
	uint64_t start, end;		    /* `end` is 0 while it lives. */
	int32_t exit_status;		    /* -1 if unknown. */
	VECTOR(struct program *) programs;  /* By time; never empty. */
	struct program *next_program; /* Seen in a sample, ahead of the side band's exec record. */
	struct thread *threads;
	bool has_leftovers; /* Old programs or mappings to prune. */
};

/* One task_struct, from its creation until it is freed. */
struct thread {
	struct entity entity;
	struct process *process;
	uint64_t task;
	int32_t first_tid, tid; /* -1 if unknown. */
	char comm[COMM_BYTES + 1];
	uint32_t flags;	     /* enum task_flag */
	uint64_t start, end; /* `end` is 0 while it lives. */
	uint64_t last_seen;
	uint64_t owns_task_from, freed_at; /* The address in `task` is used again and again. */
	uint64_t cpu_ns;		   /* Since it was first followed. */
	uint64_t cpu_before_ns;		   /* UINT64_MAX until an event tells. */
	uint64_t runnable_ns;		   /* As the latest event had it. */
	struct thread *earlier_owner;	   /* Of the same address. */
	struct thread *next_sibling, **sibling_link;
};

static inline struct program *process__current_program(const struct process *process)
{
	return *vector_last(&process->programs);
}
