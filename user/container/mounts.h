/* The kernel's lists of cgroup mounts and memberships. */
#pragma once

#include "base/vector.h"

struct cgroup_mount {
	char *root;  /* The cgroup at its top, as the reader's cgroup namespace sees that. */
	char *point; /* Where it is mounted. */
};

struct cgroup_mounts {
	struct cgroup_mount *items;
	size_t count, capacity;
};

/* Appends the mounts in /proc/PID/mountinfo of the hierarchy with `controller`, or v2 for "". */
void cgroup_mounts__parse(struct cgroup_mounts *mounts, const char *mountinfo,
			  const char *controller);
void cgroup_mounts__free(struct cgroup_mounts *mounts);

/* That hierarchy's id in /proc/PID/cgroup, or -1. The caller frees `*path`; `path` may be NULL. */
int cgroup_membership_parse(const char *text, const char *controller, char **path);
