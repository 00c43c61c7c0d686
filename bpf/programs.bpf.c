/*
 * The one BPF object. Its programs share maps, so they are one translation unit.
 *
 * A program may run with interrupts off, in an NMI, or under the scheduler's locks, where waking
 * anything deadlocks. So each must keep these rules, and must be exercised by tools/soak:
 * - It allocates nothing. Every map is preallocated, and none is task or other local storage.
 * - It takes no lock but a ring's and the task tables', which are raw and under which nothing else
 *   is taken. Only births, frees, moves between cgroups, the census and a thread's first allocation
 *   change those tables.
 * - It wakes user space only through a ring, which puts that off until the locks are released.
 * - Its loops are bounded, a record holds at most MAX_STACK_COPY of stack, and the time that the
 *   record took is charged to the CPU's budget (bpf/thinning.h).
 * - If another run of it can begin on the same CPU, as with a uprobe or with several tracepoints,
 *   it has a tail call, so that the kernel does not give the two one stack (bpf/successors.h).
 * - It never waits for a workspace (bpf/runtime_frames.h), but goes without.
 * - It faults pages in only if it is sleepable, as `report_waiting` is, which user space runs.
 */
#include "bpf/census.h"
#include "bpf/code_moves.h"
#include "bpf/lifecycle.h"
#include "bpf/memory.h"
#include "bpf/samples.h"
#include "bpf/waits.h"

/* The helpers that read memory and stacks are for GPL programs only. */
char LICENSE[] SEC("license") = "GPL";
