/*
 * The programs of --memory: allocators' calls, and anonymous mappings.
 *
 * A return probe would replace the return address, which breaks exceptions, fibers and Go. So the
 * instructions that leave an allocator are probed instead, and the one that runs with the stack
 * pointer of the call's entry has its result. Only the outermost call counts.
 */
#pragma once

#include "bpf/code_moves.h"
#include "bpf/memory_records.h"
#include "bpf/samples.h"

enum {
	MOST_FORCED_DOUBLINGS = 6,
	LARGEST_BYTE_INTERVAL = 1 << 30,
	PROT_ANY = 7,
	MAP_FIXED = 0x10,
	MAP_ANONYMOUS = 0x20,
	MREMAP_DONTUNMAP = 4,
	LAST_ERRNO = 4095,
};

struct allocating_thread {
	/* The call that it is in, unless `sp` is 0 or the thread has jumped out of it. */
	uint64_t sp, pc, return_address;
	uint64_t size, old_block, result_slot, called_at;
	uint32_t probe_set;

	/* Its bytes go in stretches. One byte of each is chosen at random, and stands for them all.
	 */
	uint32_t stretch, left_in_stretch, until_chosen;

	struct memory_change change; /* The next to report. It is here to spare BPF's stack. */
};

/* By the task's address. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, uint64_t);
	__type(value, struct allocating_thread);
} allocating_threads SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct memory_controls);
} memory_controls SEC(".maps");

struct ring memory_ring SEC(".maps");

static __always_inline struct memory_controls *shared_memory_controls(void)
{
	const uint32_t first = 0;

	return bpf_map_lookup_elem(&memory_controls, &first);
}

static __always_inline struct allocating_thread *known_thread(void)
{
	const uint64_t task = bpf_get_current_task();

	return bpf_map_lookup_elem(&allocating_threads, &task);
}

/* NULL outside the target. */
static __always_inline struct allocating_thread *sampled_thread(struct task_struct *task)
{
	static const struct allocating_thread fresh;
	const uint64_t address = (uint64_t)task;

	if (!is_sampled(task, state_of(task)))
		return NULL;
	struct allocating_thread *thread = known_thread();

	if (thread)
		return thread;
	if (bpf_map_update_elem(&allocating_threads, &address, &fresh, BPF_ANY))
		COUNT(lost_allocations);
	return known_thread();
}

static __always_inline bool is_in_allocator(const struct allocating_thread *thread,
					    const struct pt_regs *registers)
{
	return registers->sp <= thread->sp &&
	       is_call_under_way(registers, thread->sp, thread->return_address);
}

static __always_inline void stamp_change(struct memory_change *change)
{
	const struct task_struct *task = bpf_get_current_task_btf();

	change->time = bpf_ktime_get_ns();
	change->global_tgid = task->tgid;
	change->exec_count = task->self_exec_id;
	change->cpu = bpf_get_smp_processor_id();
	change->has_stack = false;
}

static __always_inline void submit_change(struct memory_change *change)
{
	bpf_ringbuf_submit(change,
			   wakeup_flag(bpf_ringbuf_query(&memory_ring, BPF_RB_AVAIL_DATA),
				       RING_HEADER + sizeof(*change), settings.memory.ring_bytes));
}

/* `kind` is CHANGE_FREE or CHANGE_UNMAP. */
__noinline int report_release(uint32_t kind, uint64_t address, uint64_t bytes, uint64_t called_at)
{
	struct memory_change *change = bpf_ringbuf_reserve(&memory_ring, sizeof(*change), 0);

	if (!change) {
		COUNT(lost_frees);
		return 0;
	}
	stamp_change(change);
	change->kind = kind;
	change->address = address;
	change->bytes = bytes;
	change->called_at = called_at;
	submit_change(change);
	return 0;
}

static __always_inline void report_free(const struct memory_controls *shared, uint64_t block,
					uint64_t called_at)
{
	if (block && shared->watched[watch_slot(block)])
		report_release(CHANGE_FREE, block, 0, called_at);
}

static __always_inline struct event_pace *allocation_pace(void)
{
	struct cpu_state *cpu = own_cpu();

	return cpu ? &cpu->paces[settings.memory.event % MAX_SAMPLED_EVENTS] : NULL;
}

/* It widens while the samples take too much of a CPU or of a ring. */
static __always_inline uint32_t byte_interval(const struct memory_controls *shared)
{
	const struct event_pace *pace = allocation_pace();
	const uint64_t usual =
		MAX(shared->sampled_bytes / BYTE_INTERVAL_DIVISOR, LEAST_BYTE_INTERVAL);
	const uint64_t forced = ring_pressure() +
				(pace ? overspending(pace, LONG_BURST_NS, bpf_ktime_get_ns()) : 0);

	return MIN(usual << MIN(forced, MOST_FORCED_DOUBLINGS), LARGEST_BYTE_INTERVAL);
}

/* Of bytes that are all in the present stretch. */
static __always_inline uint64_t weigh_in_stretch(struct allocating_thread *thread, uint32_t size)
{
	const uint32_t until_chosen = thread->until_chosen;

	thread->left_in_stretch -= size;
	thread->until_chosen -= MIN(size, until_chosen);
	return until_chosen && until_chosen <= size ? thread->stretch : 0;
}

/* How many bytes the thread's block stands for; 0 to pass it over. A stretch's length is fixed
 * before it begins, so the weights are unbiased however the interval changes. */
static __always_inline uint64_t weigh_block(struct allocating_thread *thread,
					    struct memory_controls *shared)
{
	const uint32_t interval = byte_interval(shared);
	uint64_t weight = thread->size;

	if (thread->size < interval) {
		const uint32_t first_part = MIN(thread->size, thread->left_in_stretch);

		weight = weigh_in_stretch(thread, first_part);
		if (thread->size > first_part) {
			thread->stretch = thread->left_in_stretch = interval;
			thread->until_chosen = 1 + bpf_get_prandom_u32() % interval;
			weight += weigh_in_stretch(thread, thread->size - first_part);
		}
	}
	if (weight)
		__sync_fetch_and_add(&shared->sampled_bytes, interval);
	return weight;
}

__noinline int enter_allocator(uint32_t role, uint32_t probe_set)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct pt_regs *registers = user_registers(task);
	struct allocating_thread *thread = sampled_thread(task);

	if (!thread || (registers->sp != thread->sp && is_in_allocator(thread, registers)))
		return 0;
	/* With the same stack pointer, another function is the earlier one's tail call. */
	if (thread->sp && thread->probe_set == probe_set &&
	    (registers->sp != thread->sp || user_pc(registers) == thread->pc))
		COUNT(unfinished_calls);
	const uint64_t first = call_argument(registers, 0), second = call_argument(registers, 1),
		       third = call_argument(registers, 2);

	thread->sp = registers->sp;
	thread->pc = user_pc(registers);
	thread->return_address = return_address_at_entry(registers);
	thread->probe_set = probe_set;
	thread->old_block = thread->result_slot = 0;
	switch (role) {
	case ROLE_MALLOC:
		thread->size = first;
		break;
	case ROLE_CALLOC:
		thread->size = first * second;
		break;
	case ROLE_MEMALIGN:
		thread->size = second;
		break;
	case ROLE_POSIX_MEMALIGN:
		thread->size = third;
		thread->result_slot = first;
		break;
	default:
		thread->size = role == ROLE_REALLOC ? second : second * third;
		thread->old_block = first;
		thread->called_at = bpf_ktime_get_ns();
	}
	return 0;
}

/* Returns whether the thread has a change to report. */
__noinline int leave_allocator(uint32_t role)
{
	const struct pt_regs *registers = user_registers(bpf_get_current_task_btf());
	struct allocating_thread *thread = known_thread();
	struct memory_controls *shared = shared_memory_controls();

	if (!thread || !shared || registers->sp != thread->sp)
		return false;
	const uint64_t result = call_result(registers), first = call_argument(registers, 0);
	uint64_t block = role == ROLE_RETURN ? result : first;

	thread->sp = 0;
	if (thread->result_slot)
		block = (uint32_t)result ? 0 : read_user_word(thread->result_slot, NULL);
	/* A realloc that fails keeps the old block. */
	if (block || !thread->size)
		report_free(shared, thread->old_block, thread->called_at);
	if (!block || !thread->size)
		return false;
	thread->change.kind = CHANGE_ALLOCATE;
	thread->change.address = block;
	thread->change.bytes =
		settings.memory.takes_all ? thread->size : weigh_block(thread, shared);
	return thread->change.bytes != 0;
}

/* Any thread may free a block, whether or not it is in the target. */
__noinline int enter_free(void)
{
	const struct pt_regs *registers = user_registers(bpf_get_current_task_btf());
	const struct memory_controls *shared = shared_memory_controls();
	struct allocating_thread *thread = known_thread();

	if (thread && registers->sp >= thread->sp)
		thread->sp = 0;
	if (shared)
		report_free(shared, call_argument(registers, 0), UINT64_MAX);
	return 0;
}

/* Returns whether the thread has a change to report. */
__noinline int meet_allocator(uint32_t probe_set)
{
	const struct memory_controls *shared = shared_memory_controls();

	if (!shared || !controls.period_ns)
		return false;
	const uint64_t pc = user_pc(user_registers(bpf_get_current_task_btf()));
	const uint32_t role = shared->roles[probe_set % MAX_PROBE_SETS][pc % SITE_SPAN];

	COUNT(allocator_traps);
	if (role >= ROLE_RETURN)
		return leave_allocator(role);
	if (role == ROLE_FREE)
		enter_free();
	else if (role != ROLE_NONE)
		enter_allocator(role, probe_set);
	return false;
}

static __always_inline uint64_t whole_pages(uint64_t size)
{
	const uint64_t mask = (1ULL << settings.page_shift) - 1;

	return (size + mask) & ~mask;
}

/* Returns whether the thread has a change to report. What an allocator maps is counted as the
 * blocks that it makes of it. */
__noinline int meet_mapping_call(uint32_t call)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct pt_regs *registers = user_registers(task);
	const uint64_t result = call_result(registers);
	uint64_t arguments[5];

	if (!controls.period_ns || !is_in_target_process(task))
		return false;
	save_arguments(arguments, registers);
	const uint64_t size = whole_pages(arguments[1]), flags = arguments[3];

	if (call == BEFORE_MUNMAP) {
		if (whole_pages(arguments[0]) == arguments[0])
			report_release(CHANGE_UNMAP, arguments[0], size, 0);
		return false;
	}
	if (result >= -(uint64_t)LAST_ERRNO)
		return false;
	struct allocating_thread *thread = sampled_thread(task);
	/* Address space that is only reserved is no memory yet. */
	const bool is_memory =
		call == AFTER_MREMAP || ((flags & MAP_ANONYMOUS) && (arguments[2] & PROT_ANY));

	if (!thread || !is_memory || is_in_allocator(thread, registers)) {
		if (call == AFTER_MREMAP || (flags & MAP_FIXED))
			report_release(CHANGE_UNMAP, arguments[0], size, 0);
		return false;
	}
	thread->change.kind = call == AFTER_MREMAP ? CHANGE_REMAP : CHANGE_MAP;
	thread->change.address = result;
	thread->change.bytes = call == AFTER_MREMAP ? whole_pages(arguments[2]) : size;
	thread->change.old_address = arguments[0];
	thread->change.old_bytes = flags & MREMAP_DONTUNMAP ? 0 : size;
	return true;
}

/* Fills in the change from the thread's. Returns 0. */
__noinline int begin_change(struct memory_change *change)
{
	const struct allocating_thread *thread = known_thread();
	struct memory_controls *shared = shared_memory_controls();

	if (!change || !thread || !shared)
		return 0;
	*change = thread->change;
	stamp_change(change);
	if (change->kind == CHANGE_ALLOCATE)
		__sync_fetch_and_add(&shared->watched[watch_slot(change->address)], 1);
	return 0;
}

/* Reports the current thread's change, with its stack. */
static __always_inline void report_change(void *context, const bool is_block)
{
	struct memory_change *change = bpf_ringbuf_reserve(&memory_ring, sizeof(*change), 0);

	if (!change) {
		COUNT(lost_allocations);
		if (!is_block) /* It may have replaced another mapping. */
			COUNT(lost_frees);
		return;
	}
	begin_change(change);
	struct task_struct *task = bpf_get_current_task_btf();
	struct stack_writer writer;
	struct stack_record *record = stack_writer__begin(&writer, context, task, state_of(task),
							  FROM_USER_MODE, 0, false);

	if (record) {
		const struct allocating_thread *thread = known_thread();

		/* All that a walk needs is again as it was there, in the function that was called.
		 */
		if (is_block && thread)
			record->pc = thread->pc;
		record->kind = STACK_OF_ALLOCATION;
		record->allocation.time = change->time;
		record->allocation.address = change->address;
		record->allocation.is_mapping = !is_block;
		stack_writer__submit(&writer);
		change->has_stack = true;
	} else {
		COUNT(lost_allocations);
	}
	struct event_pace *pace = allocation_pace();

	if (pace)
		charge(pace, change->time);
	submit_change(change);
}

HAS_SUCCESSOR(on_allocator);
HAS_SUCCESSOR(on_mapping_call);

SEC("uprobe")
int on_allocator(void *context)
{
	HAND_OVER(on_allocator, context);
	if (meet_allocator(bpf_get_attach_cookie(context)))
		report_change(context, true);
	return 0;
}

/* Returning 0 would hide the call from every other tool that is watching it. */
SEC("tracepoint")
int on_mapping_call(void *context)
{
	HAND_OVER(on_mapping_call, context);
	if (meet_mapping_call(bpf_get_attach_cookie(context)))
		report_change(context, false);
	return 1;
}

SEC("tp_btf/sched_process_free")
int on_allocating_thread_free(uint64_t *arguments)
{
	const uint64_t task = arguments[0];

	if (bpf_map_lookup_elem(&allocating_threads, &task))
		bpf_map_delete_elem(&allocating_threads, &task);
	return 0;
}
