/* Which bytes of a user stack to copy: only the part in use, and that of the stack it came from. */
#pragma once

#include "bpf/go_threads.h"
#include "bpf/large_frames.h"
#include "bpf/linked_stacks.h"

enum {
	ABOVE_TOP = 64, /* An outermost frame may reach a little above the top that is known. */
	/* The kernel maps nothing else this near below the main stack. */
	MAIN_STACK_GAP = 128 << 20,
	COPY_UNDER_PRESSURE = 16 << 10,
	SIGNAL_FRAME_REACH = 16 << 10, /* From the top of an alternate stack, past the FPU state. */
};

struct copy_plan {
	struct stack_range ranges[RECORD_SEGMENTS];
	struct go_stacks go;
};

struct known_tops {
	uint64_t thread, main;
	uint64_t blind_size; /* What to copy below none of them. */
};

static __always_inline struct stack_range range_up_to(uint64_t sp, uint64_t top)
{
	return (struct stack_range){ sp - RED_ZONE, MIN(top - sp + RED_ZONE, MAX_STACK_COPY) };
}

/* A top is trusted only when sp lies a plausible way below it. 0 if none is. */
static __always_inline uint64_t top_above(uint64_t sp, const struct known_tops *tops,
					  const struct go_stacks *go)
{
	if (sp - go->low < go->high - go->low)
		return go->high;
	if (tops->thread - sp <= MAX_STACK_COPY)
		return tops->thread;
	return tops->main - sp <= MAIN_STACK_GAP ? tops->main : 0;
}

struct signal_search {
	uint64_t base, size; /* Of the alternate stack. */
	uint64_t sp;
	uint64_t interrupted_sp;
	struct task_struct *remote;
};

/* The frame's place depends on the FPU state above it, but it names the stack that it is on. */
static long try_signal_frame(uint32_t step, struct signal_search *search)
{
	const uint64_t top = (search->base + search->size) & -(uint64_t)SIGNAL_FRAME_STEP;
	const uint64_t place = top - (step + 1) * SIGNAL_FRAME_STEP - SIGNAL_FRAME_SKEW;
	uint64_t uc_stack[3];

	if (place < search->sp)
		return 1;
	read_user(uc_stack, sizeof(uc_stack), place, search->remote);
	if (uc_stack[0] != search->base || uc_stack[2] != search->size)
		return 0;
	read_user(&search->interrupted_sp, sizeof(uint64_t), place + SIGNAL_FRAME_SAVED_SP,
		  search->remote);
	return 1;
}

/* The stack pointer that a signal interrupted; 0 if its frame is not found. */
static __noinline uint64_t find_interrupted_sp(struct task_struct *task, uint64_t sp,
					       struct task_struct *remote)
{
	struct signal_search search = { task->sas_ss_sp, task->sas_ss_size, sp, .remote = remote };

	bpf_loop(SIGNAL_FRAME_REACH / SIGNAL_FRAME_STEP, try_signal_frame, &search, 0);
	return search.interrupted_sp;
}

/* Where a Go thread's other stack is in use from; 0 if it has none. */
static __always_inline uint64_t other_go_sp(uint64_t sp, const struct go_thread *thread,
					    const struct go_stacks *go)
{
	const uint64_t size = go->high - go->low;

	if (sp - go->low < size)
		return go->system_sp;
	/* To call the vDSO, the runtime changes stacks without saving the goroutine's place. */
	if (thread->used_at_vdso)
		return go->high - thread->used_at_vdso;
	return thread->is_goroutine_current || go->sp - go->low >= size
		       ? go->high - MIN(size, MAX_STACK_COPY - RED_ZONE)
		       : go->sp;
}

static __always_inline struct stack_range live_range(uint64_t sp, const struct known_tops *tops,
						     const struct go_stacks *go)
{
	return sp ? range_up_to(sp, top_above(sp, tops, go) ?: sp + tops->blind_size)
		  : (struct stack_range){ 0 };
}

/* Returns whether anything was cut. */
static __always_inline bool shrink_plan(struct copy_plan *plan, uint32_t limit)
{
	uint32_t excess = 0;

#pragma unroll
	for (int i = 0; i < RECORD_SEGMENTS; i++) {
		const uint32_t size = MIN(plan->ranges[i].size, limit);

		excess |= plan->ranges[i].size - size;
		plan->ranges[i].size = size;
		limit -= size;
	}
	return excess;
}

struct stack_facts {
	uint64_t sp;
	uint64_t thread_top, main_top;
	uint64_t alternate_top, interrupted_sp; /* 0 unless sp is on the alternate stack. */
	struct go_thread go;
	struct stack_hole hole;
	uint32_t limit;
	uint16_t flags; /* The record's, as they are found. */
	uint8_t doublings;
};

/*
 * Not static, so the verifier checks it once, alone, and forgets what it learned. Inlined, each of
 * its paths multiplies those of the whole program on Linux 6.1: twenty times the work.
 */
__noinline int choose_ranges(struct copy_plan *plan, struct stack_facts *facts)
{
	if (!plan || !facts)
		return 0;
	const struct known_tops tops = { facts->thread_top + ABOVE_TOP, facts->main_top + ABOVE_TOP,
					 (uint64_t)BLIND_STACK_COPY << (facts->doublings & 7) };
	const uint64_t sp = facts->sp;
	uint64_t top = top_above(sp, &tops, &plan->go), left_sp = facts->interrupted_sp;

	if (facts->alternate_top) {
		/* With no signal frame, it may have been a local array that is now gone. */
		if (left_sp || !top)
			top = facts->alternate_top;
	} else if (facts->hole.high && top_above(facts->hole.high, &tops, &plan->go)) {
		top = facts->hole.low;
		left_sp = facts->hole.high;
		facts->flags = HAS_HOLE;
	} else if (!top && !plan->go.system_sp) {
		facts->flags = AWAY_FROM_HOME;
	}
	plan->ranges[0] = range_up_to(sp, top ?: sp + tops.blind_size);
	plan->ranges[1] = live_range(left_sp, &tops, &plan->go);
	plan->ranges[2] = live_range(
		other_go_sp(facts->interrupted_sp ?: sp, &facts->go, &plan->go), &tops, &plan->go);
	return 0;
}

static __always_inline void add_linked_ranges(struct copy_plan *plan,
					      const struct stack_facts *facts, uint64_t thread,
					      uint64_t linked_sp)
{
	const struct link_hint hint = take_link_hint(thread);

	plan->ranges[2] =
		(struct stack_range){ hint.window, MIN(hint.window_size, MAX_STACK_COPY) };
	if (facts->flags & AWAY_FROM_HOME) {
		const uint64_t top = (facts->thread_top ?: facts->main_top) + ABOVE_TOP;
		const uint32_t size =
			MIN((uint64_t)hint.home_size + HOME_STACK_COPY, MAX_STACK_COPY);

		plan->ranges[1] = (struct stack_range){ top - size, size };
		note_visit(thread, facts->sp);
	} else if (linked_sp) {
		plan->ranges[1] = range_up_to(
			linked_sp, linked_sp + (BLIND_STACK_COPY << (facts->doublings & 7)));
	} else {
		plan->ranges[1] = around_last_visit(thread);
	}
}

/* Not static, for the same reason. Returns the record's flags. */
__noinline int finish_plan(struct copy_plan *plan, const struct stack_facts *facts, uint64_t thread,
			   uint64_t linked_sp)
{
	if (!plan || !facts)
		return 0;
	if (!plan->ranges[1].size && !plan->go.system_sp)
		add_linked_ranges(plan, facts, thread, linked_sp);
	return facts->flags | (shrink_plan(plan, facts->limit) ? CUT_BY_PRESSURE : 0);
}

/* The plan stays within `limit` bytes. Returns the record's flags. */
static __always_inline int plan_copy(struct copy_plan *plan, struct task_struct *task,
				     uint64_t clone_top, uint64_t sp, uint32_t limit,
				     struct task_struct *remote)
{
	struct stack_facts facts = {
		.sp = sp,
		.main_top = FOLLOW(task, mm, start_stack),
		.limit = limit,
		.doublings = controls.copy_doublings[(uint32_t)task->tgid % COPY_HINT_SLOTS],
	};
	/* C libraries put a thread's storage just above its stack, but not the first thread's. */
	const uint64_t storage = task->pid != task->tgid ? thread_pointer(task) : 0;

	read_go_thread(&facts.go, &plan->go, &facts.thread_top, task, remote);
	facts.thread_top = clone_top ?: facts.thread_top ?: storage;
	if (sp - task->sas_ss_sp < task->sas_ss_size) {
		facts.alternate_top = task->sas_ss_sp + task->sas_ss_size;
		facts.interrupted_sp = find_interrupted_sp(task, sp, remote);
	} else {
		find_hole(&facts.hole, task->start_time, sp, remote);
	}
	choose_ranges(plan, &facts);
	const uint64_t linked_sp = read_link(task->start_time, facts.sp, remote);

	return finish_plan(plan, &facts, task->start_time, linked_sp);
}
