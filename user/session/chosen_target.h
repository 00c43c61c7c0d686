/* A target as the user named it, so that it can be described, and looked up again. */
#pragma once

#include "base/buffer.h"
#include "capture/options.h"
#include "container/resolver.h"

struct id_list {
	int32_t *items;
	size_t count, capacity;
};

struct chosen_target {
	struct target target; /* For a command, its pid has yet to be added to `ids`. */
	struct id_list ids;
	const char *cgroup, *container; /* As the user gave them, or NULL. */
	struct buffer description;	/* For people. */
};

/* Looks its cgroup or container up anew. Logs its failure, and then changes nothing. */
int chosen_target__find_cgroup(struct chosen_target *chosen, struct container_resolver *containers);
void chosen_target__free(struct chosen_target *chosen);
