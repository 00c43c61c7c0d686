/* Which bytes of a user stack to copy, and copying them: only the part in use, a block at a time,
 * since one absent page would fail a whole read. */
#pragma once

#include "bpf/arch.h"

enum {
	ABOVE_TOP = 64, /* An outermost frame may reach a little above the top that is known. */
	MAIN_STACK_GAP =
		128 << 20, /* The kernel maps nothing else this near below the main stack. */
	COPY_UNDER_PRESSURE = 16 << 10,
	SIGNAL_FRAME_REACH = 16 << 10, /* From the top of an alternate stack, past the FPU state. */
};

struct stack_range {
	uint64_t start;
	uint32_t size;
};

struct copy_plan {
	struct stack_range ranges[RECORD_SEGMENTS];
};

/* `remote` is NULL for the current task; reading another's memory needs a sleepable program. */
static __always_inline long read_user(void *to, uint32_t size, uint64_t from,
				      struct task_struct *remote)
{
	return remote ? bpf_copy_from_user_task(to, size, (void *)from, remote, 0)
		      : bpf_probe_read_user(to, size, (void *)from);
}

static __always_inline struct stack_range range_up_to(uint64_t sp, uint64_t top)
{
	return (struct stack_range){ sp - RED_ZONE, MIN(top - sp + RED_ZONE, MAX_STACK_COPY) };
}

/* A top is trusted only when sp lies a plausible way below it. */
static __always_inline struct stack_range live_range(struct task_struct *task, uint64_t clone_top,
						     uint64_t sp)
{
	const uint64_t thread_top = clone_top ?: thread_pointer(task);
	const uint64_t main_top = task->mm->start_stack;

	if (thread_top + ABOVE_TOP - sp <= MAX_STACK_COPY)
		return range_up_to(sp, thread_top + ABOVE_TOP);
	if (main_top + ABOVE_TOP - sp <= MAIN_STACK_GAP)
		return range_up_to(sp, main_top + ABOVE_TOP);
	const uint8_t doublings = controls.copy_doublings[(uint32_t)task->tgid % COPY_HINT_SLOTS];

	return range_up_to(sp, sp + ((uint64_t)BLIND_STACK_COPY << (doublings & 7)));
}

struct signal_search {
	uint64_t base, size; /* Of the alternate stack. */
	uint64_t sp;
	uint64_t interrupted_sp;
};

/* The frame's place depends on the FPU state above it, but it names the stack that it is on. */
static __always_inline long try_signal_frame(uint32_t step, struct signal_search *search,
					     struct task_struct *remote)
{
	const uint64_t top = (search->base + search->size) & -(uint64_t)SIGNAL_FRAME_STEP;
	const uint64_t place = top - (step + 1) * SIGNAL_FRAME_STEP - SIGNAL_FRAME_SKEW;
	uint64_t uc_stack[3];

	if (place < search->sp)
		return 1;
	read_user(uc_stack, sizeof(uc_stack), place, remote);
	if (uc_stack[0] != search->base || uc_stack[2] != search->size)
		return 0;
	read_user(&search->interrupted_sp, sizeof(uint64_t), place + SIGNAL_FRAME_SAVED_SP, remote);
	return 1;
}

struct block_copy {
	struct bpf_dynptr *record;
	struct copied_segment *segment;
};

static __always_inline long copy_block(uint32_t index, const struct block_copy *copy,
				       struct task_struct *remote)
{
	struct copied_segment *segment = copy->segment;
	const uint64_t block = (segment->address & -(uint64_t)COPY_BLOCK) + index * COPY_BLOCK;
	const uint64_t start = MAX(block, segment->address);
	const uint64_t end = MIN(block + COPY_BLOCK, segment->address + segment->size);
	uint64_t size = end - start, word = index / 64;
	void *to = bpf_dynptr_data(copy->record, segment->offset + (start - segment->address),
				   COPY_BLOCK);

	barrier_var(size);
	barrier_var(word);
	if (!to || end <= start || size > COPY_BLOCK || word >= PRESENT_WORDS)
		return 1;
	if (read_user(to, size, start, remote) == 0)
		segment->present[word] |= 1ULL << (index % 64);
	return 0;
}

/* bpf_loop's callbacks come in pairs, so that the sleepable helper appears only where it may. */
struct stack_loop {
	struct signal_search search;
	struct block_copy copy;
	struct task_struct *remote;
};

static long try_own_signal_frame(uint32_t step, struct stack_loop *loop)
{
	return try_signal_frame(step, &loop->search, NULL);
}

static long try_remote_signal_frame(uint32_t step, struct stack_loop *loop)
{
	return try_signal_frame(step, &loop->search, loop->remote);
}

static long copy_own_block(uint32_t index, struct stack_loop *loop)
{
	return copy_block(index, &loop->copy, NULL);
}

static long copy_remote_block(uint32_t index, struct stack_loop *loop)
{
	return copy_block(index, &loop->copy, loop->remote);
}

static __always_inline void plan_copy(struct copy_plan *plan, struct task_struct *task,
				      uint64_t clone_top, uint64_t sp, const bool is_remote)
{
	struct stack_loop loop = { .search = { task->sas_ss_sp, task->sas_ss_size, sp },
				   .remote = task };

	if (sp - loop.search.base >= loop.search.size) {
		plan->ranges[0] = live_range(task, clone_top, sp);
		return;
	}
	plan->ranges[0] = range_up_to(sp, loop.search.base + loop.search.size);
	bpf_loop(SIGNAL_FRAME_REACH / SIGNAL_FRAME_STEP,
		 is_remote ? try_remote_signal_frame : try_own_signal_frame, &loop, 0);
	if (loop.search.interrupted_sp)
		plan->ranges[1] = live_range(task, clone_top, loop.search.interrupted_sp);
}

/* Returns whether anything was cut. */
static __always_inline bool shrink_plan(struct copy_plan *plan, uint32_t limit)
{
	if (plan->ranges[0].size + plan->ranges[1].size <= limit)
		return false;
	plan->ranges[0].size = MIN(plan->ranges[0].size, limit);
	plan->ranges[1].size = limit - plan->ranges[0].size;
	return true;
}

/* The record needs COPY_BLOCK spare bytes at its end: a slice of it has a constant size. */
static __always_inline void copy_range(struct bpf_dynptr *record, struct copied_segment *segment,
				       struct stack_range range, uint32_t offset,
				       struct task_struct *task, const bool is_remote)
{
	struct stack_loop loop = { .copy = { record, segment }, .remote = task };

	*segment = (struct copied_segment){ range.start, range.size, offset };
	bpf_loop((range.start % COPY_BLOCK + range.size + COPY_BLOCK - 1) / COPY_BLOCK,
		 is_remote ? copy_remote_block : copy_own_block, &loop, 0);
}
