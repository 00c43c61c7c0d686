/* The build of the BPF programs that reads language runtimes' frames: see bpf/successors.h. */
#pragma once

#include "capture/kernel/kernel_types.h"

struct bpf_programs;

/* Has it take over from `first`, with the walkers of these runtimes, a bit for each. The kernel
 * keeps it for as long as `first`, or until the next call. Logs nothing. */
int load_runtime_programs(struct bpf_programs *first, const struct kernel_types *types,
			  uint32_t runtimes);
