/* What to sample, and how. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "capture/events/event.h"

enum target_kind {
	TARGET_COMMAND,	  /* A child that waits to exec, from then on, with its descendants. */
	TARGET_PROCESSES, /* With their descendants. */
	TARGET_THREADS,
	TARGET_CGROUP, /* With the cgroups beneath it. */
	TARGET_HOST,
};

struct target {
	enum target_kind kind;
	const int32_t *ids; /* Pids or tids, in bpfthr's own pid namespace. */
	size_t id_count;
	uint64_t cgroup_id; /* In the hierarchy that the container resolver chose. */
};

enum memory_mode {
	MEMORY_NONE,
	MEMORY_SAMPLED,
	MEMORY_ALL,
};

struct container_resolver;

struct recorder_options {
	struct target target;
	char *const *command; /* Of TARGET_COMMAND. Ends with NULL. */
	struct event_list events;
	enum memory_mode memory;
	/* A sample stands for this many occurrences of any event but the timer. 0 chooses by rate.
	 */
	uint64_t count;
	uint32_t rate_hz;
	uint64_t ring_bytes;	 /* For all sample rings together; 0 chooses by CPUs and rate. */
	uint64_t round_ns;	 /* The longest sleep between rounds. */
	uint32_t unwind_threads; /* 0 chooses by CPUs and rate. */
	bool off_cpu;
	bool keep_arguments;
	const char *const *debug_dirs; /* Ends with NULL. */
	struct container_resolver *containers;
};
