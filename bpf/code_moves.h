/* mremap of code, which perf's side band does not report. One of the two programs is attached. */
#pragma once

#include "bpf/lifecycle.h"

static __always_inline bool is_in_target_process(struct task_struct *task)
{
	const int32_t process = -pid_of(task);

	/* With -t, any thread of the process may. */
	return settings.filter == FILTER_THREADS ? bpf_map_lookup_elem(&roots, &process) != NULL
						 : is_followed(task);
}

static __always_inline void announce_move(struct task_struct *task, uint64_t from, uint64_t to,
					  uint64_t size)
{
	struct task_event *event = begin_event(EVENT_MOVE_CODE, task, 0);

	if (!event)
		return;
	event->move.from = from;
	event->move.to = to;
	event->move.size = size;
	submit_event(event, 0, false);
}

/* copy_vma(&area, to, size, page offset) makes the new area. */
SEC("kprobe/copy_vma")
int on_move_probe(uint64_t *registers)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct vm_area_struct *area = NULL;

	bpf_probe_read_kernel(&area, sizeof(area), (void *)registers[KPROBE_ARGUMENT_0]);
	if (!(BPF_CORE_READ(area, vm_flags) & VM_EXEC) || !is_in_target_process(task))
		return 0;
	const uint64_t pages_in = registers[KPROBE_ARGUMENT_3] - BPF_CORE_READ(area, vm_pgoff);

	announce_move(task, BPF_CORE_READ(area, vm_start) + (pages_in << settings.page_shift),
		      registers[KPROBE_ARGUMENT_1], registers[KPROBE_ARGUMENT_2]);
	return 0;
}

struct first_area {
	uint64_t end;
	bool is_code;
};

static long note_area(struct task_struct *task, struct vm_area_struct *area,
		      struct first_area *first)
{
	*first = (struct first_area){ area->vm_end, area->vm_flags & VM_EXEC };
	return 0;
}

/* Without kprobes, the call is caught as it asks for its lock. That runs for every change to any
 * address space, and knows the destination only if the caller chose it. */
SEC("tp_btf/mmap_lock_start_locking")
int on_move(void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct pt_regs *registers = user_registers(task);
	uint64_t arguments[5];
	struct first_area first = { 0 };

	if (system_call(registers) != SYSTEM_CALL_MREMAP || !is_in_target_process(task))
		return 0;
	save_arguments(arguments, registers);
	bpf_find_vma(task, arguments[0], note_area, &first, 0);
	const uint64_t page_mask = (1ULL << settings.page_shift) - 1;
	const uint64_t to = arguments[3] == (MREMAP_MAYMOVE | MREMAP_FIXED) ? arguments[4] : 0;

	/* Nothing is found while the lock is held, and since Linux 6.17 a move to a chosen place
	 * can take several areas. Either may hide code; realloc is spared, as it never chooses. */
	const bool is_all_seen = arguments[0] + arguments[1] <= first.end;

	if ((first.is_code || (to && !is_all_seen)) && !((arguments[0] | to) & page_mask))
		announce_move(task, arguments[0], is_all_seen ? to : 0,
			      (arguments[2] + page_mask) & ~page_mask);
	return 0;
}
