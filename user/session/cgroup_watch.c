#include "session/cgroup_watch.h"

#include "base/clock.h"
#include "base/log.h"
#include "container/resolver.h"

#define CHECK_INTERVAL (250 * MILLISECOND)
#define LONGEST_INTERVAL (10 * SECOND)
/* Finding a container by name reads every runtime's state. */
enum {
	PAUSE_PER_COST = 500
};

static bool is_due(struct cgroup_watch *watch, const struct recorder *recorder)
{
	const uint64_t now = clock_now();

	if (now < watch->next_check || !recorder__target_is_gone(recorder))
		return false;
	watch->next_check = now + CHECK_INTERVAL;
	return true;
}

static bool exists(const struct chosen_target *chosen, struct container_resolver *containers)
{
	return *container_resolver__describe(containers, chosen->target.cgroup_id, NULL, -1).path;
}

bool cgroup_watch__is_removed(struct cgroup_watch *watch, const struct recorder *recorder,
			      const struct chosen_target *chosen,
			      struct container_resolver *containers)
{
	return is_due(watch, recorder) && !exists(chosen, containers);
}

void cgroup_watch__follow(struct cgroup_watch *watch, struct recorder *recorder,
			  struct chosen_target *chosen, struct container_resolver *containers)
{
	if (!is_due(watch, recorder) || exists(chosen, containers))
		return;
	const char *name = buffer__string(&chosen->description);
	const uint64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);

	if (!watch->is_removed)
		log_warning("%s has been removed. Nothing is sampled until it is back.", name);
	log_hush_failures(true);
	watch->is_removed = chosen_target__find_cgroup(chosen, containers) != 0;
	log_hush_failures(false);
	if (watch->is_removed) {
		watch->next_check +=
			MIN((clock_read(CLOCK_THREAD_CPUTIME_ID) - start) * PAUSE_PER_COST,
			    LONGEST_INTERVAL);
		return;
	}
	recorder__set_cgroup(recorder, chosen->target.cgroup_id);
	recorder__add_note(
		recorder,
		"The target's cgroup was removed and created again, and its first moments are missing.");
	log_info("%s is back, and is sampled again.", name);
}
