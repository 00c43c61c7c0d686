/* Containers whose manager generated an id for them, and put that in their cgroup's name. */
#pragma once

#include "container/container.h"
#include "container/places.h"

/* Keeps the last list of containers that it parsed. Zeroed, it is empty. */
struct managed_cache {
	uint64_t version;
	struct json_t *list;
};

void managed_cache__free(struct managed_cache *cache);

/* Returns 0, -ENOENT if no place knows `id`, or -EAGAIN if what it offered is not yet all. */
int managed_read(const struct places *places, struct managed_cache *cache, const char *id,
		 struct container *container);
