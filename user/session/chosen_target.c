#include "session/chosen_target.h"

int chosen_target__find_cgroup(struct chosen_target *chosen, struct container_resolver *containers)
{
	uint64_t id = 0;
	const int error =
		chosen->cgroup
			? container_resolver__find_cgroup(containers, chosen->cgroup, &id)
			: container_resolver__find_container(containers, chosen->container, &id);

	if (!error)
		chosen->target.cgroup_id = id;
	return error;
}

void chosen_target__free(struct chosen_target *chosen)
{
	vector_free(&chosen->ids);
	buffer__free(&chosen->description);
}
