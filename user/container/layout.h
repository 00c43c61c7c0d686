/* What a cgroup's path says by itself, given how container managers and systemd name cgroups. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/macros.h"

/* A part of a path that is named for a container. */
struct layout_mark {
	size_t end; /* The length of the path up to and with that part. */
	char id[NAME_MAX + 1];
	const char *runtime; /* "" if the name does not tell. */
	bool is_name;	     /* The id is the container's name, and there is no more to learn. */
};

/* Moves to the next mark, from the root inwards; start with a zeroed one. False at the end. */
bool layout_next_mark(const char *path, struct layout_mark *mark);

/* The innermost systemd unit that can hold processes, or NULL. The caller frees it. */
char *layout_unit(const char *path);
/* The user whose slice the path is in. */
bool layout_user(const char *path, uint32_t *uid);

/*
 * If `path` is `ancestor` or beneath it, the length of that part of it; otherwise 0. An ancestor
 * without a leading slash may begin at any depth.
 */
size_t layout_match(const char *path, const char *ancestor);
