/*
 * usage: unwind_bench STACKS COMMAND...
 *
 * Captures up to that many stacks of a program, a millisecond apart, and walks them with bpfthr's
 * unwinder and with libdw's. Prints for each the nanoseconds of the first pass, which loads the
 * unwind data, and of a later one; then the stacks, the frames, and the stacks that they disagree
 * on.
 */
#include <elfutils/libdwfl.h>
#include <err.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>

#include "base/clock.h"
#include "base/table.h"
#include "base/units.h"
#include "tests/tools/tracee.h"
#include "unwind/machine.h"

enum {
	WARM_PASSES = 3,
	STACKS_PER_ROUND = 100,
};

struct bench {
	struct tracee tracee;
	VECTOR(struct captured_stack *) stacks;
	struct unwinder *unwinder;
	uint64_t checksum; /* Only to bring stacks into the CPU's cache. */
	Dwfl *dwfl;
	const struct stack_snapshot *current;
	VECTOR(uint64_t) addresses; /* Of libdw's last walk. */
};

static void capture(struct bench *bench, size_t count)
{
	while (bench->stacks.count < count) {
		int signal;

		tracee__resume(&bench->tracee, PTRACE_CONT, 0);
		usleep(1000);
		tgkill(bench->tracee.pid, bench->tracee.pid, SIGSTOP);
		while ((signal = tracee__wait(&bench->tracee)) && signal != SIGSTOP)
			tracee__resume(&bench->tracee, PTRACE_CONT, signal);
		if (!signal)
			break;
		vector_push(&bench->stacks, tracee__capture(&bench->tracee));
	}
	tracee__read_maps(&bench->tracee);
}

static pid_t next_thread(Dwfl *dwfl UNUSED, void *bench UNUSED, void **thread UNUSED)
{
	return 0;
}

static bool get_thread(Dwfl *dwfl UNUSED, pid_t tid UNUSED, void *bench, void **thread)
{
	*thread = bench;
	return true;
}

static bool read_memory(Dwfl *dwfl UNUSED, Dwarf_Addr address, Dwarf_Word *word, void *context)
{
	const struct stack_segment *segment = &((struct bench *)context)->current->segments[0];

	if (address - segment->address > segment->size - sizeof(*word))
		return false;
	memcpy(word, segment->bytes + (address - segment->address), sizeof(*word));
	return true;
}

static bool set_registers(Dwfl_Thread *thread, void *context)
{
	const struct stack_snapshot *snapshot = ((struct bench *)context)->current;

	dwfl_thread_state_register_pc(thread, snapshot->pc);
	return dwfl_thread_state_registers(thread, 0,
					   machine__of(snapshot->architecture)->register_count,
					   snapshot->registers);
}

static void start_libdw(struct bench *bench)
{
	static const Dwfl_Callbacks files = { .find_elf = dwfl_linux_proc_find_elf,
					      .find_debuginfo = dwfl_build_id_find_debuginfo };
	static const Dwfl_Thread_Callbacks threads = { .next_thread = next_thread,
						       .get_thread = get_thread,
						       .memory_read = read_memory,
						       .set_initial_registers = set_registers };

	bench->dwfl = dwfl_begin(&files);
	if (!bench->dwfl || dwfl_linux_proc_report(bench->dwfl, bench->tracee.pid) ||
	    dwfl_report_end(bench->dwfl, NULL, NULL) ||
	    !dwfl_attach_state(bench->dwfl, NULL, bench->tracee.pid, &threads, bench))
		errx(1, "libdw: %s", dwfl_errmsg(-1));
}

static int note_frame(Dwfl_Frame *frame, void *context)
{
	struct bench *bench = context;
	Dwarf_Addr pc;

	if (!dwfl_frame_pc(frame, &pc, NULL) || bench->addresses.count == UNWIND_MAX_FRAMES)
		return DWARF_CB_ABORT;
	vector_push(&bench->addresses, pc - (bench->addresses.count > 0));
	return DWARF_CB_OK;
}

static void walk_with_libdw(struct bench *bench)
{
	bench->addresses.count = 0;
	dwfl_getthread_frames(bench->dwfl, bench->tracee.pid, note_frame, bench);
}

static void walk_with_bpfthr(struct bench *bench)
{
	unwinder__walk(bench->unwinder, bench->current, bench->tracee.group, 0);
}

/* The recorder walks a round of stacks soon after the kernel has written them to the ring. */
static uint64_t time_pass(struct bench *bench, void (*walk)(struct bench *bench))
{
	struct captured_stack **stacks = bench->stacks.items;
	uint64_t total = 0;

	for (size_t first = 0; first < bench->stacks.count; first += STACKS_PER_ROUND) {
		const size_t end = MIN(first + STACKS_PER_ROUND, bench->stacks.count);

		for (size_t i = first; i < end; i++)
			bench->checksum += hash_bytes(
				stacks[i], sizeof(**stacks) + stacks[i]->snapshot.segments[0].size);
		total -= clock_read(CLOCK_THREAD_CPUTIME_ID);
		for (size_t i = first; i < end; i++) {
			bench->current = &stacks[i]->snapshot;
			walk(bench);
		}
		total += clock_read(CLOCK_THREAD_CPUTIME_ID);
	}
	return total;
}

static void print_times(struct bench *bench, void (*walk)(struct bench *bench))
{
	const uint64_t first = time_pass(bench, walk);
	uint64_t later = 0;

	for (int pass = 0; pass < WARM_PASSES; pass++)
		later += time_pass(bench, walk);
	printf(" %" PRIu64 " %" PRIu64, first, later / WARM_PASSES);
}

static void print_comparison(struct bench *bench)
{
	size_t frames = 0, differing = 0;

	vector_for_each(captured, &bench->stacks) {
		bench->current = &(*captured)->snapshot;
		const struct unwound_stack stack =
			unwinder__walk(bench->unwinder, bench->current, bench->tracee.group, 0);
		size_t same = 0;

		walk_with_libdw(bench);
		while (same < MIN(stack.count, bench->addresses.count) &&
		       tracee__address_of(&stack.frames[same]) == bench->addresses.items[same])
			same++;
		frames += stack.count;
		differing += same != MAX(stack.count, bench->addresses.count);
	}
	printf(" %zu %zu %zu\n", bench->stacks.count, frames, differing);
}

int main(int count, char **arguments)
{
	uint64_t stacks;

	if (count < 3 || !units_parse_count(arguments[1], &stacks))
		errx(2, "usage: unwind_bench STACKS COMMAND...");
	struct bench bench = { .tracee = tracee__start(arguments + 2),
			       .unwinder = unwinder__new() };

	capture(&bench, stacks);
	start_libdw(&bench);
	print_times(&bench, walk_with_bpfthr);
	print_times(&bench, walk_with_libdw);
	print_comparison(&bench);
	tracee__free(&bench.tracee);
	return 0;
}
