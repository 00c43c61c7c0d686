/*
 * What the programs remember of each task of the target. Having an entry marks a task as one.
 *
 * The table is allocated whole before anything is attached. The kernel's task storage would be a
 * little faster to look in, but it allocates as tasks are born, which can deadlock the scheduler.
 */
#pragma once

#include "bpf/kernel_fields.h"

struct wait_state {
	uint64_t since;		    /* When it left the CPU; 0 while it runs. */
	uint64_t queued_since;	    /* 0 while it is blocked. */
	uint64_t blocked_weight_ns; /* Decided at the wake-up. */
	uint64_t blocked_credit, queued_credit;
	uint64_t resumed_at, cpu_ns; /* Of its latest run, and before that. */
	uint64_t billed_early_ns;
	uint32_t flags; /* enum stack_flag */
};

struct task_state {
	/* They tell it from a later task at the same address, if its own end was missed. An exec
	 * from a thread that is not the leader gives that thread the start time of its process. */
	uint64_t start_time, process_start;
	uint64_t stack_top;	      /* The stack pointer that it was cloned with, or 0. */
	uint64_t launcher_exec_count; /* Plus one: no samples while this is the exec count. */
	uint64_t runtime_hint;	      /* See `struct workspace`. */
	struct wait_state wait;
};

/* By the task's address. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, uint64_t);
	__type(value, struct task_state);
} task_states SEC(".maps");

static __always_inline struct task_state *entry_at(const struct task_struct *task)
{
	const uint64_t address = (uint64_t)task;

	return bpf_map_lookup_elem(&task_states, &address);
}

static __always_inline bool is_of_task(const struct task_state *state, uint64_t start_time)
{
	/* One test in place of two, since each branch doubles the verifier's work. */
	const uint64_t from_own = start_time - state->start_time,
		       from_process = start_time - state->process_start;

	return !(((from_own | -from_own) & (from_process | -from_process)) >> 63);
}

static __always_inline struct task_state *state_of(const struct task_struct *task)
{
	struct task_state *state = entry_at(task);

	return state && is_of_task(state, task->start_time) ? state : NULL;
}

/* For a task that FOLLOW gave, which may be NULL. */
static __always_inline bool is_marked(const struct task_struct *task)
{
	const struct task_state *state = entry_at(task);

	return state && is_of_task(state, BPF_CORE_READ(task, start_time));
}

/* NULL if the table is full. */
static __always_inline struct task_state *mark(const struct task_struct *task)
{
	struct task_state *state = state_of(task);

	if (state)
		return state;
	const uint64_t address = (uint64_t)task;
	const struct task_state fresh = { task->start_time,
					  FOLLOW(task, group_leader, start_time) };

	return bpf_map_update_elem(&task_states, &address, &fresh, BPF_ANY) ? NULL : entry_at(task);
}

static __always_inline void unmark(const struct task_struct *task)
{
	const uint64_t address = (uint64_t)task;

	bpf_map_delete_elem(&task_states, &address);
}
