/* Programs that user space runs itself, to ask what is there. */
#pragma once

#include "bpf/lifecycle.h"

enum {
	MAX_CONTROLLERS = 16
};

/* Cleared once the named tasks are marked, since their numbers may be used again. */
bool roots_are_open = false;
uint64_t calibration_time = 0;
uint64_t kernel_address = 0;
char kernel_name[MAX_KERNEL_NAME] = { 0 };

SEC("syscall")
int calibrate(void *context)
{
	const struct task_struct *task = bpf_get_current_task_btf();
	const struct pid *pid = process_pid(task);

	calibration_time = bpf_ktime_get_ns();
	own_pid_level = BPF_CORE_READ(pid, level);
	own_pid_namespace = (uint64_t)number_at(pid, own_pid_level).ns;
	for (uint32_t i = 0; settings.cgroup_hierarchy && i < MAX_CONTROLLERS; i++) {
		const struct cgroup *cgroup = controller_cgroup(task, i);

		if (BPF_CORE_READ(cgroup, root, hierarchy_id) == settings.cgroup_hierarchy) {
			cgroup_controller = i;
			break;
		}
	}
	return 0;
}

/* Asks kallsyms for one address, which is far cheaper than reading all of it, and knows the
 * modules and BPF programs of this moment. */
SEC("syscall")
int name_kernel_address(void *context)
{
	static const char format[] = "%pS";
	__u64 address = kernel_address;

	bpf_snprintf(kernel_name, sizeof(kernel_name), format, &address, sizeof(address));
	return 0;
}

static __always_inline bool is_root(const struct task_struct *task)
{
	const int32_t id = settings.filter == FILTER_THREADS ? tid_of(task) : pid_of(task);

	return roots_are_open && id > 0 && bpf_map_lookup_elem(&roots, &id);
}

static __always_inline bool belongs(struct task_struct *task)
{
	if (settings.filter == FILTER_CGROUP || settings.filter == FILTER_NONE)
		return in_target(task, NULL);
	if (state_of(task) || is_root(task))
		return true;
	/* Deeper descendants are found by the next pass. */
	return settings.filter == FILTER_PROCESSES && has_marked_relative(task);
}

/* Marks the target's tasks, and lists those that are alive. */
SEC("iter/task")
int take_census(struct bpf_iter__task *iterator)
{
	struct task_struct *task = iterator->task;

	if (!task || !belongs(task))
		return 0;
	const bool was_marked = state_of(task);
	struct task_state *state = mark(task);
	struct task_struct *parent = task->real_parent;
	struct task_event event = { 0 };

	if (state && !was_marked && settings.roots_await_exec && is_root(task))
		state->launcher_exec_count = task->self_exec_id + 1;
	if (!state && roots_are_open) {
		COUNT(failed_marks);
		controls.may_lack_marks = true;
	}
	if (task->flags & PF_EXITING)
		return 0;
	describe(&event, EVENT_PRESENT, task);
	event.origin.newly_marked = state && !was_marked;
	if (parent && state_of(parent)) {
		identify(&event.origin.parent, parent);
		event.origin.shares_memory =
			FOLLOW(task, mm) && FOLLOW(task, mm) == FOLLOW(parent, mm);
	}
	bpf_seq_write(iterator->meta->seq, &event, sizeof(event));
	return 0;
}
