/* What has happened to tasks and mappings, gathered from several buffers and put in time order. */
#pragma once

#include "base/vector.h"
#include "bpf/records.h"

enum happening_kind {
	HAPPENING_TASK_EVENT,
	HAPPENING_FORK_MARK,
	HAPPENING_EXEC_MARK,
	HAPPENING_MAPPING,     /* Text: the path. */
	HAPPENING_KERNEL_CODE, /* A BPF program or trampoline was placed in `range`. */
	HAPPENING_CODE_PIECE,  /* Text: a record of the code ring. */
	HAPPENING_GAP,
	HAPPENING_CENSUS_END,
};

/* An executable mapping, as perf or /proc describes one. */
struct mapping_report {
	int32_t pid, tid;
	uint64_t start, end, offset;
	uint64_t device, inode;
	bool is_shared;
};

struct happening {
	enum happening_kind kind;
	uint64_t time;
	uint64_t arrival; /* Breaks ties. */
	union {
		struct task_event event;
		int32_t pid;
		struct mapping_report mapping;
		struct {
			uint64_t start, end;
		} range;
		uint64_t gap_end;
		uint64_t census_start;
	};
	char text[]; /* Terminated. */
};

/* A zeroed queue is empty. */
struct reorder_queue {
	VECTOR(struct happening *) waiting;
	uint64_t arrivals;
};

/* The caller fills in the kind's own fields. */
struct happening *reorder_queue__add(struct reorder_queue *queue, enum happening_kind kind,
				     uint64_t time, const char *text, size_t text_size);
/* Hands over, in order, all that happened up to `horizon`. `take` must not add anything. */
void reorder_queue__play(struct reorder_queue *queue, uint64_t horizon,
			 void (*take)(void *closure, const struct happening *happening),
			 void *closure);
void reorder_queue__free(struct reorder_queue *queue);
