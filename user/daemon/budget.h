/* Decides what to give up when the daemon costs too much. It makes no system call. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "daemon/usage.h"

struct budget_options {
	uint64_t cpu_ns_per_second;
	uint64_t memory_bytes;
};

struct budget {
	struct budget_options options;
	uint32_t wanted_rate_hz;
	uint32_t rate_hz;	    /* What to sample at. */
	uint64_t cpu_ns_per_second; /* Used between the last two reviews. */

	struct usage last;
	uint64_t overspent_ns;
	uint64_t calm_since;
	uint64_t next_drop, drop_pause_ns;
};

enum budget_action {
	BUDGET_NOTHING,
	BUDGET_LOWER_RATE,
	BUDGET_RAISE_RATE,
	BUDGET_DROP_CACHES,
};

struct budget budget__begin(struct budget_options options, uint32_t rate_hz, struct usage now);
/* Call it every few seconds, and do as it says. */
enum budget_action budget__review(struct budget *budget, struct usage now);
