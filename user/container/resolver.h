/*
 * Which cgroup is which container. Everything comes from the cgroup file system and the runtimes'
 * state files; no runtime's socket is used. One thread makes all calls.
 *
 * A cgroup's id is its kernfs id: the inode number of its directory, and what BPF reads.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vector.h"
#include "container/first_task.h"

enum state_kind {
	STATE_DOCKER,		/* dockerd --data-root */
	STATE_CONTAINERD_ROOT,	/* containerd --root */
	STATE_CONTAINERD_STATE, /* containerd --state */
	STATE_STORAGE,		/* podman --root, crio --root */
	STATE_RUNC,		/* runc --root, crun --root */
	STATE_KIND_COUNT,
};

/* Where the runtimes keep their state. Zeroed, it means the usual places. */
struct container_roots {
	const char *host; /* What the usual places are beneath; NULL for "/". */
	struct state_folders {
		const char **items;
		size_t count, capacity;
	} extra[STATE_KIND_COUNT]; /* Searched first. */
};

struct cgroup_hierarchy {
	int id;			/* As in /proc/PID/cgroup: 0 for v2, -1 if there is none at all. */
	const char *controller; /* For v1, a controller that it has ("perf_event"); else "". */
	const char *mount;	/* Where it is read; "" if it is not mounted. */
	bool is_whole;		/* That mount shows every cgroup. */
};

/* Unknown strings are "". */
struct cgroup_description {
	const char *path; /* From the hierarchy's true root, whatever bpfthr's cgroup namespace. */
	const char *unit; /* systemd's, outside a container. */
	const char *container_id; /* "" outside a container, as are the rest. */
	const char *container_name, *image, *runtime;
	const char *pod, *pod_namespace, *pod_container;
	const char *name_file; /* The state file that renaming the container would change. */
	struct first_task first_task;
	/* A runtime has not yet written its state, which it removes when the container ends. Ask
	 * again within milliseconds, then less often, for a few seconds at most. */
	bool may_improve;
	bool timed_out; /* Some state did not answer, so it may improve however old it is. */
};

struct candidates;
struct container_resolver;

/* Never fails: without cgroups, everything is unknown. Copies what it needs of `roots`. */
struct container_resolver *container_resolver__new(const struct container_roots *roots);
/* Accepts NULL. */
void container_resolver__free(struct container_resolver *resolver);

/* v2 wherever it is mounted, else one v1 hierarchy. All ids and paths here are of this one. */
struct cgroup_hierarchy container_resolver__hierarchy(const struct container_resolver *resolver);

/* `path` is in the file system, or as in /proc/PID/cgroup. Logs its failure. */
int container_resolver__find_cgroup(struct container_resolver *resolver, const char *path,
				    uint64_t *cgroup_id);
/* By name, id, or the start of an id. Logs its failure, with the candidates. */
int container_resolver__find_container(struct container_resolver *resolver, const char *name,
				       uint64_t *cgroup_id);
/* Appends the containers that are running. */
void container_resolver__list(struct container_resolver *resolver, struct candidates *running);
/*
 * A number that changes when a container is created or removed that can have any cgroup, as those
 * of runc, crun and ctr can. It costs a few stats, however many there are.
 */
uint64_t container_resolver__roster(const struct container_resolver *resolver);

/*
 * Quick, bounded and silent; the caller keeps the answers. `path` is from the true root, as the
 * cgroup tracepoints give it, or NULL if unknown. `pid` is a process that was lately in the cgroup,
 * or -1. The strings last until the next call.
 */
struct cgroup_description container_resolver__describe(struct container_resolver *resolver,
						       uint64_t cgroup_id, const char *path,
						       int32_t pid);
