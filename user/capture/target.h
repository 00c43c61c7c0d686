/* What to sample. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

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
