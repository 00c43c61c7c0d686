/*
 * Time off the CPU. A wait has a blocked part, up to its wake-up, and a queued part after it. Each
 * is judged when it ends, and stacks are copied only for those that are kept: the waker's at the
 * wake-up, the waiter's as it resumes, when its address space is current again.
 */
#pragma once

#include "bpf/stack_record.h"
#include "bpf/thinning.h"

enum {
	MOST_BILLED_EARLY_NS = 500000,
	MOST_WAIT_DOUBLINGS = 12, /* More could overflow `weigh`. */
};

/* The cut-off for `report_waiting`: it leaves younger waits alone. */
uint64_t waiting_before = 0;

/*
 * A long wait stands for itself. Short ones add to a credit, and the one that completes a threshold
 * stands for that much. The credit starts at random, so each is kept with a chance in proportion to
 * its length, and a thread's total is off by less than one threshold.
 */
static __always_inline uint64_t weigh(uint64_t ns, uint64_t *credit, uint64_t threshold)
{
	const uint64_t whole = 1 << 24; /* Credit is a fraction, since the threshold may change. */

	if (ns >= threshold)
		return ns;
	*credit = (*credit ?: 1 + bpf_get_prandom_u32() % whole) + ns * whole / threshold;
	if (*credit <= whole)
		return 0;
	*credit -= whole;
	return threshold;
}

/* For waits that are over their budget on this CPU. Not static, to spare the verifier. */
__noinline int wait_doublings(uint64_t now)
{
	struct cpu_state *cpu = own_cpu();

	if (!cpu)
		return 0;
	const uint64_t forced = overspending(&cpu->waits, SHORT_BURST_NS, now);

	cpu->waits.passed_over += forced > 0;
	return MIN(forced, MOST_WAIT_DOUBLINGS);
}

/* Waits shorter than this are sampled; 0 while not recording. */
static __always_inline uint64_t wait_threshold(uint64_t now)
{
	return controls.long_wait_ns << wait_doublings(now);
}

static __always_inline void submit_wait(struct stack_writer *writer, uint64_t start)
{
	stack_writer__submit(writer);
	struct cpu_state *cpu = own_cpu();

	if (cpu)
		charge(&cpu->waits, start);
}

/* The rest of a wait that was reported in part is always kept, since it brings the waker. */
static __always_inline uint64_t weigh_blocked(struct wait_state *wait, uint64_t ns,
					      uint64_t threshold)
{
	return wait->flags & CONTINUES_WAIT ? ns : weigh(ns, &wait->blocked_credit, threshold);
}

static __always_inline uint32_t blocking_flags(struct task_struct *task, uint32_t task_state)
{
	return BPF_CORE_READ_BITFIELD(task, in_iowait) * WAITS_FOR_DISK |
	       (task_state & TASK_UNINTERRUPTIBLE) / TASK_UNINTERRUPTIBLE * WAITS_UNINTERRUPTIBLY;
}

static __always_inline struct wait_part part_between(uint64_t start, uint64_t end)
{
	start = MAX(start, controls.waits_from);
	return (struct wait_part){ .start = start, .ns = end > start ? end - start : 0 };
}

static __always_inline void begin_wait(struct wait_state *wait, struct task_struct *task,
				       uint32_t task_state, uint64_t time)
{
	wait->flags = blocking_flags(task, task_state);
	wait->blocked_weight_ns = 0;
	wait->queued_since = task_state == TASK_RUNNING || task_state == TASK_WAKING ? time : 0;
	wait->since = time;
}

/* The scheduler often bills a task from its wake-up, some microseconds before it runs. That shows
 * only when the run ends, so it comes off the next queued part, and no time counts twice. */
static __always_inline void note_early_billing(struct wait_state *wait, uint64_t cpu_ns,
					       uint64_t now)
{
	const uint64_t billed = cpu_ns - wait->cpu_ns, ran = now - wait->resumed_at;

	if (wait->cpu_ns && billed > ran)
		wait->billed_early_ns =
			MIN(wait->billed_early_ns + billed - ran, MOST_BILLED_EARLY_NS);
	wait->cpu_ns = cpu_ns;
}

SEC("tp_btf/sched_switch")
int on_switch(uint64_t *arguments)
{
	const bool preempted = arguments[0];
	struct task_struct *task = (struct task_struct *)arguments[1];
	struct task_state *state = state_of(task);

	if (!state)
		return 0;
	const uint64_t now = bpf_ktime_get_ns();

	note_early_billing(&state->wait, task->se.sum_exec_runtime, now);
	/* The state is read anew, since another CPU may be waking the task already. */
	begin_wait(&state->wait, task, preempted ? TASK_RUNNING : task->__state, now);
	return 0;
}

/* Returns whether this ended a blocked part that is to be kept. */
static __always_inline bool end_blocking(struct task_state *state)
{
	if (!state || !state->wait.since || state->wait.queued_since)
		return false;
	const uint64_t now = bpf_ktime_get_ns(), threshold = wait_threshold(now);
	struct wait_state *wait = &state->wait;

	wait->queued_since = now;
	if (threshold)
		wait->blocked_weight_ns =
			weigh_blocked(wait, part_between(wait->since, now).ns, threshold);
	return wait->blocked_weight_ns;
}

/* Catches a wake-up that began while the task was still on its way off the CPU. */
SEC("tp_btf/sched_wakeup")
int on_wakeup(uint64_t *arguments)
{
	end_blocking(state_of((struct task_struct *)arguments[0]));
	return 0;
}

HAS_SUCCESSOR(on_waking);
HAS_SUCCESSOR(on_resume);
HAS_SUCCESSOR(on_resume_probe);

SEC("tp_btf/sched_waking")
int on_waking(uint64_t *arguments)
{
	HAND_OVER(on_waking, arguments);
	struct task_struct *woken = (struct task_struct *)arguments[0];
	struct task_state *state = state_of(woken);

	if (!end_blocking(state) || !is_sampled(woken, state))
		return 0;

	struct task_struct *waker = bpf_get_current_task_btf();
	struct task_state *waker_state = state_of(waker);
	struct stack_writer writer;
	struct stack_record *record =
		stack_writer__begin(&writer, arguments, waker, waker_state, FROM_KERNEL_MODE,
				    is_sampled(waker, waker_state) ? 0 : OUTSIDE_TARGET, false);

	if (!record) {
		COUNT(lost_waits);
		return 0;
	}
	record->kind = STACK_OF_WAKER;
	record->woken.task = (uint64_t)woken;
	record->woken.at = state->wait.queued_since;
	submit_wait(&writer, state->wait.queued_since);
	return 0;
}

static __always_inline int end_wait(void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct task_state *state = state_of(task);

	if (!state || !state->wait.since)
		return 0;
	struct wait_state *wait = &state->wait;
	const uint64_t since = __sync_lock_test_and_set(&wait->since, 0);
	const uint64_t now = bpf_ktime_get_ns(), threshold = wait_threshold(now);

	wait->resumed_at = now;
	if (!threshold)
		return 0;
	const uint64_t queued_since = MAX(wait->queued_since ?: now, since);
	struct wait_part blocked = part_between(since, queued_since);
	struct wait_part queued = part_between(queued_since, now);
	const uint64_t billed = MIN(wait->billed_early_ns, queued.ns);

	wait->billed_early_ns -= billed;
	queued.ns -= billed;
	blocked.weight_ns = wait->queued_since ? wait->blocked_weight_ns
					       : weigh_blocked(wait, blocked.ns, threshold);
	queued.weight_ns = weigh(queued.ns, &wait->queued_credit, threshold);
	if (!(blocked.weight_ns | queued.weight_ns) || !is_sampled(task, state))
		return 0;

	struct stack_writer writer;
	struct stack_record *record =
		stack_writer__begin(&writer, context, task, state, FROM_KERNEL_MODE, 0, false);

	if (!record) {
		COUNT(lost_waits);
		return 0;
	}
	record->kind = STACK_OF_WAIT;
	record->flags |= wait->flags;
	record->wait.blocked = blocked;
	record->wait.queued = queued;
	submit_wait(&writer, now);
	return 0;
}

SEC("tp_btf/sched_exit_tp")
int on_resume(void *context)
{
	HAND_OVER(on_resume, context);
	return end_wait(context);
}

/* For kernels without that tracepoint, on finish_task_switch. */
SEC("kprobe")
int on_resume_probe(void *context)
{
	HAND_OVER(on_resume_probe, context);
	return end_wait(context);
}

/* Starts the clock of tasks that left the CPU before they were watched. */
SEC("iter/task")
int adopt_waiting(struct bpf_iter__task *iterator)
{
	struct task_struct *task = iterator->task;
	struct task_state *state = task ? state_of(task) : NULL;

	if (state && !state->wait.since && !BPF_CORE_READ_BITFIELD(task, on_cpu))
		begin_wait(&state->wait, task, task->__state, bpf_ktime_get_ns());
	return 0;
}

/* Reports unfinished waits up to now. A byte of output for each lets the reader pause and drain
 * the ring, and a whole step's worth makes it. */
SEC("iter.s/task")
int report_waiting(struct bpf_iter__task *iterator)
{
	struct task_struct *task = iterator->task;
	struct task_state *state = task ? state_of(task) : NULL;

	if (!state || task->exit_state || !is_sampled(task, state))
		return 0;
	const struct wait_state wait = state->wait;

	if (!wait.since || wait.since >= waiting_before)
		return 0;
	struct stack_writer writer;
	struct stack_record *record =
		stack_writer__begin(&writer, iterator, task, state, FROM_KERNEL_MODE, 0, true);

	if (!record) {
		COUNT(lost_waits);
		return 0;
	}
	const uint64_t now = record->time, queued_since = MAX(wait.queued_since ?: now, wait.since);

	/* If it was woken or ran meanwhile, the copy is no good, and it reports the wait itself. */
	if (state->wait.queued_since != wait.queued_since ||
	    __sync_val_compare_and_swap(&state->wait.since, wait.since, now) != wait.since) {
		stack_writer__discard(&writer);
		return 0;
	}
	if (wait.queued_since)
		state->wait.blocked_weight_ns = 0;
	else
		state->wait.flags |= CONTINUES_WAIT;
	record->kind = STACK_OF_WAIT;
	record->flags |= wait.flags;
	record->wait.blocked = part_between(wait.since, queued_since);
	record->wait.blocked.weight_ns =
		wait.queued_since ? wait.blocked_weight_ns : record->wait.blocked.ns;
	record->wait.queued = part_between(queued_since, now);
	record->wait.queued.weight_ns = record->wait.queued.ns;
	stack_writer__submit(&writer);

	const char step[WAITS_PER_STEP] = { 0 };

	if (is_filling(writer.used, settings.sample_ring_bytes))
		bpf_seq_write(iterator->meta->seq, step, sizeof(step));
	else
		bpf_seq_write(iterator->meta->seq, step, 1);
	return 0;
}
