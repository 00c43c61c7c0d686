/* The BPF programs: loading, attaching and running them. Failures are logged. */
#pragma once

#include "bpf/records.h"
#include "capture/kernel/buffer_sizes.h"
#include "capture/kernel/memory_programs.h"

struct bpf_program;
struct bpf_side;

/* Loads them and makes the rings. Nothing is attached yet. */
int bpf_side__new(const struct recorder_options *options, const struct buffer_sizes *sizes,
		  uint32_t cpu_count, struct bpf_side **result);
/* Accepts NULL. */
void bpf_side__free(struct bpf_side *side);

/* All but the sampling programs, which their events take. */
int bpf_side__attach(struct bpf_side *side);

/* Has the programs read these runtimes' frames too, a bit for each. A new one takes some tens of
 * milliseconds. If the kernel refuses, that is a warning, and stacks stay native. */
void bpf_side__read_runtimes(struct bpf_side *side, uint32_t runtimes);

/* The one that takes samples of such events. It is loaded only if the options have one. */
struct bpf_program *bpf_side__sampler(const struct bpf_side *side, enum event_source source);
/* Only if the options ask for memory. */
struct memory_programs bpf_side__memory_programs(const struct bpf_side *side);
/* These descriptors stay the programs' own. */
int bpf_side__event_ring_fd(const struct bpf_side *side);
int bpf_side__code_ring_fd(const struct bpf_side *side);
int bpf_side__sample_ring_fd(const struct bpf_side *side, uint32_t index);

/* Shared with the running programs. */
struct controls *bpf_side__controls(struct bpf_side *side);
/* Summed over the CPUs. */
struct cpu_counters bpf_side__counters(const struct bpf_side *side);
/* How many of the event's occurrences were left out to keep within the budget, on all CPUs. The
 * waits are event MAX_SAMPLED_EVENTS. */
uint64_t bpf_side__passed_over(const struct bpf_side *side, size_t event);
/* How often the kernel has skipped a lifecycle program, for any task. */
uint64_t bpf_side__skipped_runs(const struct bpf_side *side);

/* Each gives a descriptor that runs an iterator as it is read, or a negative errno. */
int bpf_side__open_census(struct bpf_side *side);
int bpf_side__open_wait_adoption(struct bpf_side *side);
int bpf_side__open_wait_report(struct bpf_side *side, uint64_t waiting_before);

/* With -t: the process of a named thread, whose other threads can move its code. */
void bpf_side__add_root_process(struct bpf_side *side, int32_t pid);
/* The named tasks are marked; their ids no longer count. */
void bpf_side__close_roots(struct bpf_side *side);

/* As the kernel prints it: "name+0x10/0x80 [module]", or the bare address. Valid until the next
 * call. */
const char *bpf_side__describe_address(struct bpf_side *side, uint64_t address);
