/* The maps and variables that the programs share. */
#pragma once

#include "vmlinux/kernel.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "bpf/records.h"

#define MIN(left, right) ((left) < (right) ? (left) : (right))
#define MAX(left, right) ((left) > (right) ? (left) : (right))

const volatile struct settings settings = { 0 };
struct controls controls = { 0 };

/* Learned by the `calibrate` program, before any other is attached. */
uint32_t own_pid_level = 0;
uint64_t own_pid_namespace = 0;
uint32_t cgroup_controller = 0; /* On a v1 host: the index of one in the chosen hierarchy. */

/* The pids or tids that the user named; with tids, also their pids, negated. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, int32_t);
	__type(value, bool);
} roots SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct cpu_state);
} cpu_states SEC(".maps");

struct ring {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 16);
} event_ring SEC(".maps");

struct ring code_ring SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__array(values, struct ring);
} sample_rings SEC(".maps");

static __always_inline struct cpu_state *own_cpu(void)
{
	const uint32_t cpu = bpf_get_smp_processor_id();

	return bpf_map_lookup_elem(&cpu_states, &cpu);
}

static __always_inline void *own_sample_ring(void)
{
	const uint32_t index = bpf_get_smp_processor_id() % settings.sample_ring_count;

	return bpf_map_lookup_elem(&sample_rings, &index);
}

/* Atomic, since programs interrupt each other. */
#define COUNT(counter)                                                  \
	do {                                                            \
		struct cpu_state *cpu_ = own_cpu();                     \
		if (cpu_)                                               \
			__sync_fetch_and_add(&cpu_->counts.counter, 1); \
	} while (0)

static __always_inline bool is_filling(uint64_t used, uint64_t capacity)
{
	return used >= capacity / 8;
}

/* The reader sleeps between rounds, but is woken by a record of `size` that has filled another
 * eighth of its ring. Each wake-up costs an interrupt. */
static __always_inline uint64_t wakeup_flag(uint64_t used, uint64_t size, uint64_t capacity)
{
	const uint64_t eighth = capacity / 8;

	return (used - size) / eighth != used / eighth ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
}
