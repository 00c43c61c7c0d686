/* With --off-cpu: how short a wait is always kept, and when unfinished waits are stored. */
#pragma once

#include "capture/pipeline.h"

/* Set `pipeline` and `cpu_count`, and zero the rest. Without --off-cpu, every call does nothing. */
struct wait_pacing {
	struct pipeline *pipeline;
	uint32_t cpu_count;
	uint64_t reviewed_at, records_then;
	uint64_t next_report;
};

/* Waits are recorded from now on. */
void wait_pacing__start(struct wait_pacing *pacing);
/* Call it a few times a second. It may run rounds. */
void wait_pacing__review(struct wait_pacing *pacing, uint64_t now);
/* Stores unfinished waits as far as they have got, in rounds of its own; later records have only
 * the rest. It takes the long ones, or with `all` every one. */
void wait_pacing__report(struct wait_pacing *pacing, bool all);
