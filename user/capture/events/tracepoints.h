/* The kernel's tracepoints, by the names that tracefs has for them. */
#pragma once

#include "capture/events/event.h"

/* A descriptor of its top folder. Logs its failure. */
int tracefs_open(bool for_writing);

/* Describes the one that `event` names. -ENOENT if there is none, which alone is not logged. */
int tracepoints_find(struct event *event);
/* In alphabetical order. Logs its failure. */
int tracepoints_visit(void (*visit)(const char *name, void *closure), void *closure);
