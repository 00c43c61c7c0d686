#include "container/search.h"

#include <errno.h>

#include "base/log.h"
#include "base/vector.h"

enum {
	SHORT_ID_LENGTH = 12,
	MOST_LISTED = 30,
};

enum fit {
	FIT_NONE,
	FIT_ID_PREFIX,
	FIT_NAME,
	FIT_ID,
};

void candidates__free(struct candidates *candidates)
{
	vector_for_each(candidate, candidates)
		container__clear(&candidate->container);
	vector_free(candidates);
}

static char *qualified_name(const struct container *container)
{
	if (!*container__get(container, CONTAINER_POD))
		return string_copy(container__get(container, CONTAINER_NAME));
	return string_format("%s/%s/%s", container__get(container, CONTAINER_POD_NAMESPACE),
			     container__get(container, CONTAINER_POD),
			     container__get(container, CONTAINER_POD_CONTAINER));
}

static enum fit fit_of(const struct container *container, const char *name)
{
	const char *id = container__get(container, CONTAINER_ID);
	const bool is_generated = is_generated_id(id, strlen(id));
	AUTO_FREE char *qualified = qualified_name(container);

	if (!*name)
		return FIT_NONE;
	if (strcmp(id, name) == 0)
		return is_generated ? FIT_ID : FIT_NAME;
	if (strcmp(container__get(container, CONTAINER_NAME), name) == 0)
		return FIT_NAME;
	for (const char *tail = qualified; *tail; tail += *tail == '/') {
		if (strcmp(tail, name) == 0)
			return FIT_NAME;
		tail = strchrnul(tail, '/');
	}
	return is_generated && strncmp(id, name, strlen(name)) == 0 ? FIT_ID_PREFIX : FIT_NONE;
}

static void list_candidate(const struct container *container)
{
	const char *id = container__get(container, CONTAINER_ID);
	AUTO_FREE char *name = qualified_name(container);

	log_info("  %-*.*s  %-24s  %-10s  %s", SHORT_ID_LENGTH,
		 is_generated_id(id, strlen(id)) ? SHORT_ID_LENGTH : CONTAINER_FIELD_LIMIT, id,
		 *name ? name : "(name unknown)", container__get(container, CONTAINER_RUNTIME),
		 container__get(container, CONTAINER_IMAGE));
}

static void list_fitting(const struct candidates *candidates, const char *name, enum fit fit)
{
	size_t count = 0;

	vector_for_each(candidate, candidates)
		if (fit_of(&candidate->container, name) == fit && ++count <= MOST_LISTED)
			list_candidate(&candidate->container);
	if (count > MOST_LISTED)
		log_info("  and %zu more", count - MOST_LISTED);
}

int candidates__choose(const struct candidates *candidates, const char *name, uint64_t *cgroup_id)
{
	enum fit best = FIT_NONE;
	size_t count = 0;

	vector_for_each(candidate, candidates) {
		const enum fit fit = fit_of(&candidate->container, name);

		if (fit > best) {
			best = fit;
			count = 0;
			*cgroup_id = candidate->cgroup_id;
		}
		count += fit == best;
	}
	if (best != FIT_NONE && count == 1)
		return 0;
	if (best != FIT_NONE)
		log_failure("%zu containers match \"%s\". Give one's id, or its --cgroup:", count,
			    name);
	else
		log_failure(
			"no running container matches \"%s\". If its runtime keeps its state in an unusual place, give that (see --help). %s",
			name, count ? "These are running:" : "None is running.");
	list_fitting(candidates, name, best);
	return best == FIT_NONE ? -ENOENT : -ENOTUNIQ;
}
