/* What an allocator's probe costs on this machine, by timing probes in bpfthr itself. */
#pragma once

#include "capture/memory/probe_set.h"

/* In nanoseconds for each trap, or 0 if it could not be measured. Nothing may be sampled yet. The
 * caller closes `set`, when the wait for that does not matter. */
uint64_t trap_cost_measure(const struct probe_registry *registry, const struct bpf_program *program,
			   struct probe_set *set);
