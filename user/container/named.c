#include "container/named.h"

#include <errno.h>

#include "base/file_client.h"
#include "container/containerd.h"
#include "container/documents.h"
#include "container/layout.h"
#include "container/state_file.h"

struct claim {
	char *cgroup;
	char *namespace; /* containerd's, or NULL. */
	struct container container;
};

struct refresh {
	struct named_index *index;
	struct table earlier; /* The claims that have not been seen again so far. */
	const char *controller;
};

struct state_source {
	const char *folder, *file;
	const char *runtime, *namespace;
};

static void free_claims(struct table *claims)
{
	table_for_each(entry, claims) {
		struct claim *claim = table_entry__pointer(entry);

		container__clear(&claim->container);
		free(claim->namespace);
		free(claim->cgroup);
		free(claim);
	}
	table__free(claims);
}

void named_index__free(struct named_index *index)
{
	free_claims(&index->claims);
}

static struct claim *read_claim(const struct state_source *source, const char *path,
				const char *name, const char *controller)
{
	json_auto_t *state = state_file_load(source->folder, path);

	if (!state)
		return NULL;
	struct claim *claim = NEW(struct claim);

	if (source->namespace) {
		claim->namespace = string_copy(source->namespace);
		claim->cgroup = document_bundle_cgroup(state);
		document_read_bundle(state, &claim->container);
	} else {
		claim->cgroup = document_runc_cgroup(state, controller);
		claim->container.first_task = document_runc_first_task(state);
	}
	container__offer(&claim->container, CONTAINER_ID, name);
	container__offer(&claim->container, CONTAINER_NAME, name);
	container__offer(&claim->container, CONTAINER_RUNTIME, source->runtime);
	return claim;
}

static bool keep_claim(struct refresh *refresh, const struct state_source *source, const char *name)
{
	AUTO_FREE char *path = string_format("%s/%s", name, source->file);
	const uint64_t version = state_file_version(source->folder, path);

	if (!version)
		return false;
	if (table__get(&refresh->index->claims, version, 0))
		return true;
	struct claim *claim = table__get_pointer(&refresh->earlier, version, 0)
				      ?: read_claim(source, path, name, refresh->controller);

	if (!claim)
		return false;
	table__remove(&refresh->earlier, version, 0);
	table__put_pointer(&refresh->index->claims, version, 0, claim);
	return true;
}

/* The sources share one folder, and are the forms that a container's state may take there. */
static void scan(struct refresh *refresh, const struct state_source *sources, size_t count)
{
	AUTO(folder_names__free) struct folder_names names = { 0 };

	folder_names__read(&names, sources->folder, ".");
	vector_for_each(name, &names) {
		bool is_known = is_generated_id(*name, strlen(*name));

		for (size_t i = 0; i < count && !is_known; i++)
			is_known = keep_claim(refresh, &sources[i], *name);
		refresh->index->has_unwritten |= !is_known;
	}
}

static void scan_runc(struct refresh *refresh, const char *folder)
{
	const struct state_source sources[] = {
		{ folder, "state.json", "runc", NULL },
		{ folder, "status", "crun", NULL },
	};

	scan(refresh, sources, ARRAY_SIZE(sources));
}

static void scan_containerd(struct refresh *refresh, const char *folder)
{
	AUTO(folder_names__free) struct folder_names namespaces = { 0 };

	folder_names__read(&namespaces, folder, CONTAINERD_TASKS);
	vector_for_each(namespace, &namespaces) {
		AUTO_FREE char *tasks =
			string_format("%s/" CONTAINERD_TASKS "/%s", folder, *namespace);
		const struct state_source source = { tasks, "config.json", "containerd",
						     *namespace };

		scan(refresh, &source, 1);
	}
}

static void add_to_roster(uint64_t *roster, const char *folder)
{
	const uint64_t facts[] = { *roster, state_folder_version(folder) };

	*roster = hash_bytes(facts, sizeof(facts));
}

static void add_namespaces_to_roster(uint64_t *roster, const char *folder)
{
	AUTO(folder_names__free) struct folder_names namespaces = { 0 };

	folder_names__read(&namespaces, folder, CONTAINERD_TASKS);
	vector_for_each(namespace, &namespaces) {
		AUTO_FREE char *tasks =
			string_format("%s/" CONTAINERD_TASKS "/%s", folder, *namespace);

		add_to_roster(roster, tasks);
	}
}

uint64_t named_roster(const struct places *places)
{
	uint64_t roster = 0;

	vector_for_each(place, &places->all) {
		if (place->kind == STATE_RUNC)
			add_to_roster(&roster, place->folder);
		else if (place->kind == STATE_CONTAINERD_STATE)
			add_namespaces_to_roster(&roster, place->folder);
	}
	return roster;
}

void named_index__refresh(struct named_index *index, const struct places *places,
			  const char *controller)
{
	struct refresh refresh = { index, index->claims, controller };
	const uint64_t timeouts = file_client__own_timeouts(), roster = named_roster(places);

	if (roster == index->roster && !index->has_unwritten)
		return;
	*index = (struct named_index){ .roster = roster };
	vector_for_each(place, &places->all) {
		if (place->kind == STATE_RUNC)
			scan_runc(&refresh, place->folder);
		else if (place->kind == STATE_CONTAINERD_STATE)
			scan_containerd(&refresh, place->folder);
	}
	free_claims(&refresh.earlier);
	/* A folder that did not answer in time is not known to be empty. */
	index->has_unwritten |= file_client__own_timeouts() != timeouts;
}

static size_t claim__match(const struct claim *claim, const char *path)
{
	return claim->cgroup ? layout_match(path, claim->cgroup) : 0;
}

/* A container that has stopped keeps its state until it is deleted. */
static bool claim__yields_to(const struct claim *claim, const struct claim *other)
{
	return first_task__precedes(claim->container.first_task, other->container.first_task) &&
	       !first_task__is_running(claim->container.first_task);
}

static const struct claim *newest_innermost_claim(const struct named_index *index, const char *path,
						  size_t *end)
{
	const struct claim *best = NULL;

	*end = 0;
	table_for_each(entry, &index->claims) {
		const struct claim *claim = table_entry__pointer(entry);
		const size_t length = claim__match(claim, path);

		if (length > *end ||
		    (best && length == *end &&
		     claim->container.first_task.start > best->container.first_task.start)) {
			*end = length;
			best = claim;
		}
	}
	return best;
}

/* The innermost claim on `path`. Of two that may be running there, neither is known to be right. */
static const struct claim *find_claim(const struct named_index *index, const char *path,
				      size_t *end)
{
	const struct claim *newest = newest_innermost_claim(index, path, end), *best = newest;

	if (!newest)
		return NULL;
	table_for_each(entry, &index->claims) {
		const struct claim *claim = table_entry__pointer(entry);

		if (claim__match(claim, path) != *end || claim__yields_to(claim, newest))
			continue;
		if (strcmp(container__get(&claim->container, CONTAINER_ID),
			   container__get(&newest->container, CONTAINER_ID)) != 0)
			return NULL;
		/* containerd's task is also runc's container, under the same name. */
		best = claim->namespace ? claim : best;
	}
	return best;
}

int named_index__read(const struct named_index *index, const struct places *places,
		      const char *path, struct container *container, size_t *end)
{
	const struct claim *claim = find_claim(index, path, end);

	if (!claim)
		return -ENOENT;
	container__merge(container, &claim->container);
	container->first_task = claim->container.first_task;
	if (!claim->namespace)
		return 0;
	return containerd_read_image(places, claim->namespace,
				     container__get(container, CONTAINER_ID), container);
}
