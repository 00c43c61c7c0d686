/* What `doctor` tries things on: a busy child, and a short recording that is kept nowhere. */
#pragma once

#include "container/resolver.h"
#include "profile/writer.h"

/* The child spins until it is ended, or its parent is. -1 with errno on failure. */
pid_t trial_start_child(void);
/* Accepts -1. */
void trial_end_child(pid_t child);

/* Records such a child through the whole pipeline, at record's rate or the kernel's limit if that
 * is lower. Logs its failure. */
int trial_record(struct container_resolver *containers, struct profile_totals *totals);
