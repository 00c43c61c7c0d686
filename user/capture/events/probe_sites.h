/* Where a program or library can be probed: at its functions, and at its USDT probes. */
#pragma once

#include "capture/events/event.h"

enum probe_kind {
	PROBE_FUNCTION,
	PROBE_USDT, /* Named PROVIDER:PROBE. */
};

/* Gives `event` its path and every site with this name. A `file` with no slash may be a program on
 * the PATH. Logs its failure, which is -EINVAL for a name that is not there. */
int probe_sites_find(struct event *event, const char *file, enum probe_kind kind, const char *name);
/* Visits each site's name. Logs its failure. */
int probe_sites_visit(const char *file, enum probe_kind kind,
		      void (*visit)(const char *name, void *closure), void *closure);
