/* The ends of source files' paths: as much of each as tells it from the others. */
#pragma once

#include <stdbool.h>

#include "base/table.h"

/* Zeroed, it has no paths. They must be interned, and outlive it. */
struct short_paths {
	struct table paths, ends;
};

void short_paths__free(struct short_paths *paths);
/* Once is enough, and more does no harm. */
void short_paths__add(struct short_paths *paths, const char *path);
/* A pointer into `path`, which has been added: "models.py", or "shop/models.py". */
const char *short_paths__find(const struct short_paths *paths, const char *path);

enum {
	MOST_PATH_PARTS = 12 /* Paths that agree in so many are told apart only as wholes. */
};

/* Its last `parts` parts, or all of it. */
const char *path_end(const char *path, size_t parts);
/* How many parts it takes to say anything: a file such as __init__.py is known by its folder. */
size_t path_least_parts(const char *path);
