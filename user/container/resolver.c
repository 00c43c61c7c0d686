#include "container/resolver.h"

#include <errno.h>

#include "base/file_client.h"
#include "base/log.h"
#include "container/catalog.h"
#include "container/layout.h"
#include "container/search.h"
#include "container/tree.h"

struct container_resolver {
	struct cgroup_tree *tree;
	struct catalog *catalog;
	/* What the last description points to. */
	char *path, *unit;
	struct identity identity;
};

struct container_resolver *container_resolver__new(const struct container_roots *roots)
{
	struct container_resolver *resolver = NEW(struct container_resolver);

	resolver->tree = cgroup_tree__new();
	resolver->catalog = catalog__new(roots, cgroup_tree__hierarchy(resolver->tree).controller);
	return resolver;
}

static void forget_description(struct container_resolver *resolver)
{
	free(TAKE(resolver->path));
	free(TAKE(resolver->unit));
	container__clear(&resolver->identity.container);
	resolver->identity.may_improve = false;
}

void container_resolver__free(struct container_resolver *resolver)
{
	if (!resolver)
		return;
	forget_description(resolver);
	catalog__free(resolver->catalog);
	cgroup_tree__free(resolver->tree);
	free(resolver);
}

struct cgroup_hierarchy container_resolver__hierarchy(const struct container_resolver *resolver)
{
	return cgroup_tree__hierarchy(resolver->tree);
}

static int require_mount(const struct container_resolver *resolver)
{
	if (*container_resolver__hierarchy(resolver).mount)
		return 0;
	return log_error(
		-ENOENT,
		"no cgroup file system is mounted. Run: mount -t cgroup2 cgroup2 /sys/fs/cgroup");
}

int container_resolver__find_cgroup(struct container_resolver *resolver, const char *path,
				    uint64_t *cgroup_id)
{
	const char *mount = container_resolver__hierarchy(resolver).mount;
	int error = require_mount(resolver);

	if (error)
		return error;
	error = cgroup_tree__id_of_folder(resolver->tree, path, cgroup_id);
	if (error == -ENOENT && *path)
		error = cgroup_tree__id_of_path(resolver->tree, path, cgroup_id);
	if (error == -EXDEV)
		return log_error(
			error,
			"%s is in a cgroup hierarchy that bpfthr does not follow. Give one beneath %s.",
			path, mount);
	if (error)
		return log_error(
			error,
			"cannot find the cgroup \"%s\": %s. Give a folder beneath %s, or a path as in /proc/PID/cgroup.",
			path, strerror(-error), mount);
	return 0;
}

struct collector {
	const struct container_resolver *resolver;
	struct candidates *candidates;
};

/* A manager removes a container's cgroup when it stops. runc, crun and ctr wait for a `delete`. */
static bool has_stopped(const struct cgroup_tree *tree, const char *container_id, const char *path)
{
	return !is_generated_id(container_id, strlen(container_id)) &&
	       cgroup_tree__is_empty(tree, path);
}

static void collect(const char *path, uint64_t id, void *closure)
{
	const struct collector *collector = closure;
	struct identity identity = catalog__identify(collector->resolver->catalog, path);
	const char *container_id = container__get(&identity.container, CONTAINER_ID);

	if (*container_id && identity.end == strlen(path) &&
	    !has_stopped(collector->resolver->tree, container_id, path))
		vector_push(collector->candidates, (struct candidate){ identity.container, id });
	else
		container__clear(&identity.container);
}

void container_resolver__list(struct container_resolver *resolver, struct candidates *running)
{
	catalog__refresh(resolver->catalog);
	cgroup_tree__walk(resolver->tree, collect, &(struct collector){ resolver, running });
}

int container_resolver__find_container(struct container_resolver *resolver, const char *name,
				       uint64_t *cgroup_id)
{
	AUTO(candidates__free) struct candidates running = { 0 };

	container_resolver__list(resolver, &running);
	return require_mount(resolver) ?: candidates__choose(&running, name, cgroup_id);
}

uint64_t container_resolver__roster(const struct container_resolver *resolver)
{
	return catalog__roster(resolver->catalog);
}

struct cgroup_description container_resolver__describe(struct container_resolver *resolver,
						       uint64_t cgroup_id, const char *path,
						       int32_t pid)
{
	const struct container *container = &resolver->identity.container;
	const uint64_t timeouts = file_client__own_timeouts();
	/* `path` may be the last description's own. */
	char *found = path && *path ? string_copy(path)
				    : cgroup_tree__path_of_id(resolver->tree, cgroup_id, pid);

	forget_description(resolver);
	resolver->path = found;
	if (found && strcmp(found, "/") != 0) {
		catalog__refresh(resolver->catalog);
		resolver->identity = catalog__identify(resolver->catalog, found);
		if (!*container__get(container, CONTAINER_ID))
			resolver->unit = layout_unit(found);
	}
	const bool timed_out = file_client__own_timeouts() != timeouts;

	return (struct cgroup_description){
		.path = resolver->path ?: "",
		.unit = resolver->unit ?: "",
		.container_id = container__get(container, CONTAINER_ID),
		.container_name = container__get(container, CONTAINER_NAME),
		.image = container__get(container, CONTAINER_IMAGE),
		.runtime = container__get(container, CONTAINER_RUNTIME),
		.pod = container__get(container, CONTAINER_POD),
		.pod_namespace = container__get(container, CONTAINER_POD_NAMESPACE),
		.pod_container = container__get(container, CONTAINER_POD_CONTAINER),
		.name_file = container->name_file ?: "",
		.first_task = container->first_task,
		.may_improve = resolver->identity.may_improve || timed_out,
		.timed_out = timed_out,
	};
}
