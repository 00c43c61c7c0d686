/* Finding a running container by what a user calls it. */
#pragma once

#include <stdint.h>

#include "container/container.h"

struct candidate {
	struct container container;
	uint64_t cgroup_id;
};

/* Zeroed, it is empty. */
struct candidates {
	struct candidate *items;
	size_t count, capacity;
};

void candidates__free(struct candidates *candidates);

/*
 * The one whose id is `name`; else whose name it is, or whose POD/CONTAINER or
 * NAMESPACE/POD/CONTAINER; else whose id starts with it. Logs a failure, with the choices.
 */
int candidates__choose(const struct candidates *candidates, const char *name, uint64_t *cgroup_id);
