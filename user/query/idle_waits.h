/* Which waits are those of threads with nothing to do. docs/reading.md has the rules. */
#pragma once

#include "query/wait_sites.h"

/* Sets each site's `idle`. Their parties must be sorted, and their names read. `log` is what
 * they were gathered from, or NULL. */
void idle_waits_mark(struct wait_sites *waits, struct query *query, const struct wait_log *log);
