/* Who a task is, and whether it is in the target. */
#pragma once

#include "bpf/task_table.h"

enum {
	MAX_CGROUP_DEPTH = 32,
	CGROUP_VERDICT_SLOTS = 512,
};

/* A key of a cgroup and the target, plus whether the one is in the other, which never changes. */
static uint64_t cgroup_verdicts[CGROUP_VERDICT_SLOTS];

static __always_inline struct upid number_at(const struct pid *pid, uint32_t level)
{
	struct upid number;
	const void *place = (const void *)&pid->numbers + level * bpf_core_type_size(struct upid);

	number.nr = BPF_CORE_READ((const struct upid *)place, nr);
	number.ns = BPF_CORE_READ((const struct upid *)place, ns);
	return number;
}

static __always_inline int32_t visible_id(const struct pid *pid)
{
	if (!pid || BPF_CORE_READ(pid, level) < own_pid_level)
		return -1;
	const struct upid number = number_at(pid, own_pid_level);

	return (uint64_t)number.ns == own_pid_namespace ? number.nr : -1;
}

static __always_inline const struct pid *process_pid(const struct task_struct *task)
{
	return BPF_CORE_READ(task, signal, pids[PIDTYPE_TGID]);
}

/* The task's own fields outlast its struct pid, but are numbers of the first namespace. */
static __always_inline int32_t pid_of(const struct task_struct *task)
{
	return settings.translates_pids ? visible_id(process_pid(task)) : task->tgid;
}

static __always_inline int32_t tid_of(const struct task_struct *task)
{
	return settings.translates_pids ? visible_id(BPF_CORE_READ(task, thread_pid)) : task->pid;
}

static __always_inline int32_t inner_pid_of(const struct task_struct *task)
{
	const struct pid *own = FOLLOW(task, thread_pid);

	if (own && !FOLLOW(own, level))
		return task->tgid;
	const struct pid *pid = process_pid(task);

	return pid ? number_at(pid, BPF_CORE_READ(pid, level)).nr : -1;
}

static __always_inline const struct cgroup *controller_cgroup(const struct task_struct *task,
							      uint32_t controller)
{
	const struct css_set *set = BPF_CORE_READ(task, cgroups);
	const struct cgroup_subsys_state *state = NULL;

	bpf_probe_read_kernel(&state, sizeof(state),
			      (void *)&set->subsys + controller * sizeof(state));
	return BPF_CORE_READ(state, cgroup);
}

static __always_inline uint64_t cgroup_id_of(const struct task_struct *task)
{
	if (!settings.cgroup_hierarchy)
		return FOLLOW(task, cgroups, dfl_cgrp, kn, id);
	const struct cgroup *cgroup = controller_cgroup(task, cgroup_controller);

	return BPF_CORE_READ(cgroup, kn, id);
}

/* Exec switches to an address space first, and loads the program into it afterwards. */
static __always_inline bool has_image(const struct mm_struct *memory)
{
	return FOLLOW(memory, start_code);
}

static __always_inline void identify(struct task_identity *who, struct task_struct *task)
{
	who->task = (uint64_t)task;
	who->start_time = task->start_time;
	who->process_start = FOLLOW(task, group_leader, start_time);
	who->cgroup_id = cgroup_id_of(task);
	who->global_tgid = task->tgid;
	who->pid = pid_of(task);
	who->tid = tid_of(task);
	who->exec_count = task->self_exec_id;
	((uint64_t *)who->comm)[0] = ((const uint64_t *)task->comm)[0];
	((uint64_t *)who->comm)[1] = ((const uint64_t *)task->comm)[1];

	/* Without branches, each of which would double the verifier's work. */
	const uint32_t flags = task->flags;

	who->flags = (flags & PF_KTHREAD) / PF_KTHREAD * TASK_IS_KERNEL |
		     (flags & PF_IO_WORKER) / PF_IO_WORKER * TASK_IS_IO_WORKER |
		     BPF_CORE_READ_BITFIELD(task, in_execve) * TASK_IN_EXEC;
	const struct mm_struct *memory = FOLLOW(task, mm);

	if (memory && !has_image(memory))
		who->flags |= TASK_HAS_NO_IMAGE;
}

struct cgroup_walk {
	const struct cgroup *cgroup;
	uint64_t target;
	bool found;
};

static __always_inline uint64_t verdict_key(uint64_t id, uint64_t target)
{
	return (id + (target << 31)) * 2;
}

static long climb_cgroup(uint32_t depth, struct cgroup_walk *walk)
{
	const struct cgroup *cgroup = walk->cgroup;

	walk->found = BPF_CORE_READ(cgroup, kn, id) == walk->target;
	const struct cgroup_subsys_state *parent = BPF_CORE_READ(cgroup, self.parent);

	if (walk->found || !parent)
		return 1;
	walk->cgroup = BPF_CORE_READ(parent, cgroup);
	return 0;
}

static __always_inline bool in_target_cgroup(const struct task_struct *task)
{
	/* Loaded directly on any kernel, since every task outside the target pays for it. */
	uint64_t id =
		settings.cgroup_hierarchy ? cgroup_id_of(task) : task->cgroups->dfl_cgrp->kn->id;
	const uint64_t verdict = cgroup_verdicts[id % CGROUP_VERDICT_SLOTS];
	const uint64_t target = controls.cgroup_id;

	if ((verdict & ~1ULL) == verdict_key(id, target))
		return verdict & 1;
	const struct cgroup *cgroup = settings.cgroup_hierarchy
					      ? controller_cgroup(task, cgroup_controller)
					      : BPF_CORE_READ(task, cgroups, dfl_cgrp);
	struct cgroup_walk walk = { cgroup, target };

	id = BPF_CORE_READ(cgroup, kn, id); /* The task may have moved meanwhile. */
	bpf_loop(MAX_CGROUP_DEPTH, climb_cgroup, &walk, 0);
	cgroup_verdicts[id % CGROUP_VERDICT_SLOTS] = verdict_key(id, target) + walk.found;
	return walk.found;
}

static __always_inline bool has_marked_relative(struct task_struct *task)
{
	/* Once it has been released, they may have been freed. */
	return FOLLOW(task, thread_pid) &&
	       (is_marked(FOLLOW(task, group_leader)) || is_marked(FOLLOW(task, real_parent)));
}

/* Finds a task whose birth was missed, by its leader or its process's parent. Its own children are
 * then marked as usual. Only a task born since attaching can be such. */
static __noinline bool has_marked_ancestor(struct task_struct *task)
{
	return controls.may_lack_marks && task->start_time >= controls.attach_time &&
	       has_marked_relative(task);
}

/* `state` is the task's, or NULL. */
static __always_inline bool in_target(struct task_struct *task, const struct task_state *state)
{
	switch (settings.filter) {
	case FILTER_PROCESSES:
		return state || has_marked_ancestor(task);
	case FILTER_THREADS:
		return state;
	case FILTER_CGROUP:
		return in_target_cgroup(task);
	default:
		return task->pid != 0; /* Not the idle task. */
	}
}

static __always_inline bool is_sampled(struct task_struct *task, const struct task_state *state)
{
	return in_target(task, state) &&
	       !(state && state->launcher_exec_count == task->self_exec_id + 1);
}

/* A task that has left the target cgroup still has its end reported. */
static __always_inline bool is_followed(struct task_struct *task)
{
	return state_of(task) || in_target(task, NULL);
}
