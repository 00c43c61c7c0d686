/* The programs that follow tasks from birth to free, and write the lifecycle ring. */
#pragma once

#include "bpf/arch.h"
#include "bpf/task.h"

enum {
	SEEN_PROGRAM_SLOTS = 1024,
	SHORT_TEXT = 256
};

static uint64_t seen_programs[SEEN_PROGRAM_SLOTS];

static __always_inline void describe(struct task_event *event, enum event_kind kind,
				     struct task_struct *task)
{
	event->time = bpf_ktime_get_ns();
	event->kind = kind;
	event->text_size = 0;
	identify(&event->who, task);
	event->cpu_ns = task->se.sum_exec_runtime;
	event->runnable_ns =
		bpf_core_field_exists(task->sched_info.run_delay) ? task->sched_info.run_delay : 0;
	event->uid = FOLLOW(task, cred, fsuid.val);
	event->gid = FOLLOW(task, cred, fsgid.val);
	const bool is_ending = kind == EVENT_EXIT || kind == EVENT_FREE;

	event->inner_pid = is_ending ? -1 : inner_pid_of(task);
	event->mount_namespace = is_ending ? 0 : FOLLOW(task, nsproxy, mnt_ns, ns.inum);
}

/* The time is read after reserving, so that a record still unwritten is later than any round that
 * did not see its place taken. */
static __always_inline struct task_event *
begin_event(enum event_kind kind, struct task_struct *task, const uint32_t text_room)
{
	struct task_event *event = bpf_ringbuf_reserve(&event_ring, sizeof(*event) + text_room, 0);

	if (event)
		describe(event, kind, task);
	else
		COUNT(lost_events);
	return event;
}

static __always_inline void submit_event(struct task_event *event, const uint32_t text_room,
					 bool urgent)
{
	const uint64_t used = bpf_ringbuf_query(&event_ring, BPF_RB_AVAIL_DATA);
	const uint64_t size = RING_HEADER + sizeof(*event) + text_room;

	bpf_ringbuf_submit(event, urgent ? BPF_RB_FORCE_WAKEUP
					 : wakeup_flag(used, size, settings.event_ring_bytes));
}

/* A process that starts on an array there may jump back up its own copy of that stack, as runc's.
 */
static __always_inline bool is_on_main_stack(struct task_struct *task, uint64_t sp)
{
	return FOLLOW(task, mm, start_stack) - sp <= MAX_STACK_COPY;
}

/* Returns whether the child is of the target, but could not be marked. */
static __always_inline bool announce_birth(struct task_struct *parent, struct task_struct *child)
{
	const struct task_state *parent_state = state_of(parent);
	const bool parent_is_target = in_target(parent, parent_state);

	if (settings.filter == FILTER_PROCESSES ? !parent_is_target : !in_target(child, NULL))
		return false;
	struct task_state *state = mark(child);
	const uint64_t sp = user_registers(child)->sp;
	const bool shares_memory = FOLLOW(child, mm) == FOLLOW(parent, mm);

	if (state) {
		if (sp != user_registers(parent)->sp)
			state->stack_top = shares_memory || !is_on_main_stack(child, sp) ? sp : 0;
		else if (parent_state)
			state->stack_top = parent_state->stack_top;
		if (settings.off_cpu)
			state->wait.since = state->wait.queued_since = bpf_ktime_get_ns();
	}
	struct task_event *event = begin_event(EVENT_BORN, child, 0);

	if (!event)
		return !state;
	event->origin.parent.task = 0;
	if (parent_is_target)
		identify(&event->origin.parent, parent);
	event->origin.shares_memory = shares_memory;
	/* A new process should soon get probes of its own: see allocator_probes.c. */
	submit_event(event, 0,
		     !parent_is_target || (settings.memory.is_on && child->pid == child->tgid));
	return !state;
}

/* Unlike sched_process_fork, this sees io_uring's workers too. */
SEC("tp_btf/task_newtask")
int on_new_task(uint64_t *arguments)
{
	announce_birth(bpf_get_current_task_btf(), (struct task_struct *)arguments[0]);
	return 0;
}

/* A second chance: the kernel skips a program while another run of it on that CPU is preempted,
 * which none of this one can be. */
SEC("tp_btf/sched_wakeup_new")
int on_first_wakeup(uint64_t *arguments)
{
	struct task_struct *parent = bpf_get_current_task_btf();
	struct task_struct *child = (struct task_struct *)arguments[0];

	if (!state_of(child) && announce_birth(parent, child)) {
		COUNT(failed_marks);
		controls.may_lack_marks = true;
	}
	return 0;
}

/* User space is woken for a program that it has not met, to open it before it can vanish. */
static __always_inline bool is_new_program(const struct file *file)
{
	const struct inode *inode = FOLLOW(file, f_inode);
	const uint64_t key =
		((uint64_t)BPF_CORE_READ(file, f_path.mnt) + FOLLOW(inode, i_ino) +
		 ((uint64_t)FOLLOW(inode, i_generation) << 32) + (FOLLOW(inode, i_size) << 16)) *
		0x9e3779b97f4a7c15;
	uint64_t *slot = &seen_programs[(key >> 32) % SEEN_PROGRAM_SLOTS];
	const bool is_new = *slot != key;

	*slot = key;
	return is_new;
}

static __always_inline bool is_urgent_program(const struct mm_struct *memory)
{
	uint64_t slot = program_key(FOLLOW(memory, start_code), FOLLOW(memory, end_code),
				    FOLLOW(memory, end_data)) %
			URGENT_PROGRAM_SLOTS;

	barrier_var(slot);
	return slot < URGENT_PROGRAM_SLOTS && controls.runtimes.is_urgent[slot];
}

static __always_inline void announce_exec(struct task_struct *task, int32_t old_tid, uint64_t size,
					  const uint32_t room)
{
	struct task_event *event = begin_event(EVENT_EXEC, task, room);

	if (!event)
		return;
	event->exec.old_tid = settings.translates_pids ? -1 : old_tid;
	barrier_var(size);
	if (size > room)
		size = room;
	if (bpf_probe_read_user(event + 1, size, (void *)FOLLOW(task, mm, arg_start)) == 0)
		event->text_size = size;
	submit_event(event, room,
		     is_new_program(FOLLOW(task, mm, exe_file)) ||
			     is_urgent_program(FOLLOW(task, mm)));
}

SEC("tp_btf/sched_process_exec")
int on_exec(uint64_t *arguments)
{
	struct task_struct *task = (struct task_struct *)arguments[0];
	struct task_state *state = state_of(task);

	if (state)
		state->stack_top = 0;
	else if (!in_target(task, NULL))
		return 0;
	const struct mm_struct *memory = FOLLOW(task, mm);
	const uint64_t size =
		settings.keep_arguments ? FOLLOW(memory, arg_end) - FOLLOW(memory, arg_start) : 0;

	if (size <= SHORT_TEXT)
		announce_exec(task, arguments[1], size, SHORT_TEXT);
	else
		announce_exec(task, arguments[1], size, MAX_EVENT_TEXT);
	return 0;
}

SEC("tp_btf/task_rename")
int on_rename(uint64_t *arguments)
{
	struct task_struct *task = (struct task_struct *)arguments[0];

	/* The exec event brings that name. */
	if (BPF_CORE_READ_BITFIELD(task, in_execve) || !is_followed(task))
		return 0;
	struct task_event *event = begin_event(EVENT_RENAME, task, 0);

	if (event) {
		bpf_probe_read_kernel_str(event->who.comm, COMM_BYTES, (void *)arguments[1]);
		submit_event(event, 0, false);
	}
	return 0;
}

SEC("tp_btf/cgroup_attach_task")
int on_enter_cgroup(uint64_t *arguments)
{
	const struct cgroup *cgroup = (struct cgroup *)arguments[0];
	struct task_struct *task = (struct task_struct *)arguments[2];

	if (cgroup->root->hierarchy_id != settings.cgroup_hierarchy ||
	    !in_target(task, state_of(task)))
		return 0;
	if (!mark(task))
		COUNT(failed_marks);
	struct task_event *event = begin_event(EVENT_ENTER_CGROUP, task, MAX_EVENT_TEXT);

	if (!event)
		return 0;
	const long size =
		bpf_probe_read_kernel_str(event + 1, MAX_EVENT_TEXT, (void *)arguments[1]);

	event->who.cgroup_id = cgroup->kn->id;
	event->text_size = MAX(size, 0);
	submit_event(event, MAX_EVENT_TEXT, true); /* A container's description may soon be gone. */
	return 0;
}

/* A runtime ends some of its threads just before it exits: the last chance to read its memory. */
static __always_inline bool may_announce_end(const struct task_event *event)
{
	struct watch *watch =
		&controls.runtimes.watches[event->who.global_tgid % WATCHED_PROCESSES];

	if (watch->program != watch_key(event->who.global_tgid, event->who.exec_count) ||
	    event->time - watch->woke_at < EXIT_WAKE_INTERVAL_NS)
		return false;
	watch->woke_at = event->time;
	return true;
}

SEC("tp_btf/sched_process_exit")
int on_exit(uint64_t *arguments)
{
	struct task_struct *task = (struct task_struct *)arguments[0];
	struct task_event *event = is_followed(task) ? begin_event(EVENT_EXIT, task, 0) : NULL;

	if (!event)
		return 0;
	const struct signal_struct *process = task->signal;

	event->exit.ends_process = process->live.counter == 0;
	event->exit.status =
		process->flags & SIGNAL_GROUP_EXIT ? process->group_exit_code : task->exit_code;
	submit_event(event, 0, may_announce_end(event));
	return 0;
}

SEC("tp_btf/sched_process_free")
int on_free(uint64_t *arguments)
{
	struct task_struct *task = (struct task_struct *)arguments[0];

	/* Its ancestors may be freed already, so they are not asked. */
	if (state_of(task))
		unmark(task);
	else if (settings.filter == FILTER_PROCESSES || !in_target(task, NULL))
		return 0;
	struct task_event *event = begin_event(EVENT_FREE, task, 0);

	if (event)
		submit_event(event, 0, false);
	return 0;
}
