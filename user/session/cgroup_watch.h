/* Notices that a target cgroup has been removed, and that another has taken its path or name. */
#pragma once

#include "capture/recorder.h"
#include "session/chosen_target.h"

/* It starts zeroed. */
struct cgroup_watch {
	uint64_t next_check;
	bool is_removed;
};

/* For after each round, and cheap. An empty cgroup may be entered again, so it does not count. */
bool cgroup_watch__is_removed(struct cgroup_watch *watch, const struct recorder *recorder,
			      const struct chosen_target *chosen,
			      struct container_resolver *containers);

/* In its place: moves the recorder on to the successor, as when a service restarts, and says so. */
void cgroup_watch__follow(struct cgroup_watch *watch, struct recorder *recorder,
			  struct chosen_target *chosen, struct container_resolver *containers);
