/* Writing a task's stacks to this CPU's sample ring. */
#pragma once

#include "bpf/runtime_frames.h"
#include "bpf/stack_copy.h"
#include "bpf/successors.h"
#include "bpf/task.h"

enum stack_source {
	FROM_USER_MODE, /* The current task, which has no kernel frames. */
	FROM_KERNEL_MODE,
};

struct stack_writer {
	struct bpf_dynptr reservation;
	uint64_t size, used; /* Of this record, and of the ring with it. */
};

static __always_inline bool has_user_state(struct task_struct *task)
{
	const struct mm_struct *memory = FOLLOW(task, mm);

	return !(task->flags & (PF_KTHREAD | PF_IO_WORKER | PF_USER_WORKER)) && memory &&
	       has_image(memory);
}

/* Returns the record's flags. */
static __always_inline uint16_t plan_record(struct copy_plan *plan, struct task_struct *task,
					    const struct task_state *state, uint64_t used,
					    struct task_struct *remote)
{
	const struct pt_regs *registers = user_registers(task);

	if (!has_user_state(task))
		return 0;
	if (is_32_bit(registers))
		return HAS_USER_STATE | IS_32_BIT;
	const uint32_t limit = used > settings.sample_ring_bytes / 2
				       ? COPY_UNDER_PRESSURE
				       : MIN(settings.sample_ring_bytes / 4, MAX_STACK_COPY);
	const uint16_t flags =
		plan_copy(plan, task, state ? state->stack_top : 0, registers->sp, limit, remote);

	/* No larger ring would give more than the most that is ever copied. */
	return HAS_USER_STATE | (flags & ~(limit / MAX_STACK_COPY * CUT_BY_PRESSURE));
}

/* The walkers of runtimes need 160 bytes of stack, so bulky parts have frames of their own. */
static __noinline void identify_apart(struct task_identity *who, struct task_struct *task)
{
	identify(who, task);
}

static __always_inline uint16_t save_kernel_frames(void *context, struct bpf_dynptr *record,
						   struct task_struct *task, const bool is_remote)
{
	const uint32_t room = MAX_KERNEL_FRAMES * sizeof(uint64_t);
	void *frames = bpf_dynptr_data(record, sizeof(struct stack_record), room);

	if (!frames)
		return 0;
	const long size = is_remote ? bpf_get_task_stack(task, frames, room, 0)
				    : bpf_get_stack(context, frames, room, 0);

	return size > 0 ? (uint64_t)size / sizeof(uint64_t) : 0;
}

static __always_inline uint16_t save_watched_counts(struct stack_record *record,
						    struct task_struct *remote)
{
	const struct watch *watch =
		&controls.runtimes.watches[record->who.global_tgid % WATCHED_PROCESSES];
	const uint64_t key = watch_key(record->who.global_tgid, record->who.exec_count);

	if (watch->program != key)
		return 0;
	const long error =
		read_user(&record->watched[0], sizeof(uint32_t), watch->addresses[0], remote);

	read_user(&record->watched[1], sizeof(uint32_t), watch->addresses[1], remote);
	return error ? 0 : HAS_WATCHED_COUNTS;
}

/*
 * Reserves a record and fills in all but its kind's own fields; stack_writer__submit or
 * stack_writer__discard must follow. NULL, with nothing to follow, if the ring refused it.
 * `flags` are added to the record's, and OUTSIDE_TARGET leaves user state out.
 */
static __always_inline struct stack_record *
stack_writer__begin(struct stack_writer *writer, void *context, struct task_struct *task,
		    struct task_state *state, enum stack_source source, uint16_t flags,
		    const bool is_remote)
{
	void *ring = own_sample_ring();
	struct copy_plan plan = { 0 };
	struct workspace *space = NULL;
	struct task_struct *remote = is_remote ? task : NULL;

	writer->used = 0;
	if (!ring)
		return NULL;
	writer->used = bpf_ringbuf_query(ring, BPF_RB_AVAIL_DATA);
	if (!(flags & OUTSIDE_TARGET)) {
		space = read_runtime_frames(task, state, remote);
		flags |= plan_record(&plan, task, state, writer->used, remote);
	}

	const uint32_t first =
		sizeof(struct stack_record) +
		(source == FROM_USER_MODE ? 0 : MAX_KERNEL_FRAMES * sizeof(uint64_t));
	const uint32_t trailer =
		(first + plan.ranges[0].size + plan.ranges[1].size + plan.ranges[2].size + 7) & -8;
	const uint32_t trailer_count = workspace__count(space);
	const uint32_t size =
		trailer + MAX(trailer_count * sizeof(union trailer_entry), COPY_BLOCK);

	writer->size = RING_HEADER + size;
	writer->used += writer->size;
	bpf_ringbuf_reserve_dynptr(ring, size, 0, &writer->reservation);
	workspace__finish(space, &writer->reservation, trailer);
	struct stack_record *record = bpf_dynptr_data(&writer->reservation, 0, sizeof(*record));

	if (!record) {
		bpf_ringbuf_discard_dynptr(&writer->reservation, BPF_RB_NO_WAKEUP);
		return NULL;
	}
	record->time = bpf_ktime_get_ns();
	record->cpu = bpf_get_smp_processor_id();
	record->flags = flags;
	record->trailer_offset = trailer;
	record->trailer_count = trailer_count;
	identify_apart(&record->who, task);
	record->kernel_frames =
		source == FROM_USER_MODE
			? 0
			: save_kernel_frames(context, &writer->reservation, task, is_remote);
	if (record->flags & HAS_USER_STATE) {
		const struct pt_regs *registers = user_registers(task);

		record->flags |= system_call(registers) >= 0 ? IN_SYSTEM_CALL : 0;
		record->flags |= save_watched_counts(record, remote);
		record->pc = user_pc(registers);
		record->go = plan.go;
		read_user(record->code, sizeof(record->code), record->pc, remote);
		save_registers(record->registers, registers);
	}
	copy_range(&writer->reservation, &record->segments[0], &plan.ranges[0], first, remote);
	copy_range(&writer->reservation, &record->segments[1], &plan.ranges[1],
		   first + plan.ranges[0].size, remote);
	copy_range(&writer->reservation, &record->segments[2], &plan.ranges[2],
		   first + plan.ranges[0].size + plan.ranges[1].size, remote);
	return record;
}

static __always_inline void stack_writer__submit(struct stack_writer *writer)
{
	bpf_ringbuf_submit_dynptr(&writer->reservation, wakeup_flag(writer->used, writer->size,
								    settings.sample_ring_bytes));
}

static __always_inline void stack_writer__discard(struct stack_writer *writer)
{
	bpf_ringbuf_discard_dynptr(&writer->reservation, BPF_RB_NO_WAKEUP);
}
