/* The BPF programs: loading, attaching and running them. Failures are logged. */
#pragma once

#include "bpf/records.h"
#include "capture/kernel/buffer_sizes.h"

struct bpf_program;
struct programs;

/* Loads them and makes the rings. Nothing is attached yet. */
int programs__new(const struct recorder_options *options, const struct buffer_sizes *sizes,
		  uint32_t cpu_count, struct programs **result);
/* Accepts NULL. */
void programs__free(struct programs *programs);

/* All but the sampling programs, which their events take. */
int programs__attach(struct programs *programs);

/* The one that takes samples of such events. It is loaded only if the options have one. */
struct bpf_program *programs__sampler(const struct programs *programs, enum event_source source);
/* These descriptors stay the programs' own. */
int programs__event_ring_fd(const struct programs *programs);
int programs__sample_ring_fd(const struct programs *programs, uint32_t index);

/* Shared with the running programs. */
struct controls *programs__controls(struct programs *programs);
/* Summed over the CPUs. */
struct cpu_counters programs__counters(const struct programs *programs);
/* How many of the event's occurrences were left out to keep within the budget, on all CPUs. The
 * waits are event MAX_SAMPLED_EVENTS. */
uint64_t programs__passed_over(const struct programs *programs, size_t event);
/* How often the kernel has skipped a lifecycle program, for any task. */
uint64_t programs__skipped_runs(const struct programs *programs);

/* Each gives a descriptor that runs an iterator as it is read, or a negative errno. */
int programs__open_census(struct programs *programs);
int programs__open_wait_adoption(struct programs *programs);
int programs__open_wait_report(struct programs *programs, uint64_t waiting_before);

/* With -t: the process of a named thread, whose other threads can move its code. */
void programs__add_root_process(struct programs *programs, int32_t pid);
/* The named tasks are marked; their ids no longer count. */
void programs__close_roots(struct programs *programs);

/* As the kernel prints it: "name+0x10/0x80 [module]", or the bare address. Valid until the next
 * call. */
const char *programs__describe_address(struct programs *programs, uint64_t address);
