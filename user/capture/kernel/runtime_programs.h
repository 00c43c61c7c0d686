/* The build of the BPF programs that reads language runtimes' frames: see bpf/successors.h. */
#pragma once

#include <stdint.h>

struct bpf_programs;

/* Has it take over from `first`, with the walkers of these runtimes, a bit for each. The kernel
 * keeps it for as long as `first`, or until the next call. Logs nothing. */
int load_runtime_programs(struct bpf_programs *first, uint32_t runtimes);
