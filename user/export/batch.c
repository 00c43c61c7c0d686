#include "export/batch.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/text.h"
#include "query/holdings.h"
#include "query/words.h"

enum {
	LONGEST_LABEL = 2040 /* With one more character, within 2,048 bytes. */
};

void label_add_value(struct buffer *out, const char *value)
{
	for (const size_t start = out->size; *value && out->size - start < LONGEST_LABEL;)
		text_add_character(out, text_next_character(&value));
}

void label_list__offer(struct label_list *labels, const char *key, const char *value)
{
	vector_for_each(label, labels) {
		if (strcmp(label->key, key) == 0)
			return;
	}
	if (*value)
		vector_push(labels, (struct label){ key, value });
}

static struct service service_of(const struct profile *profile, const struct tally_cell *cell)
{
	const struct profile_context *context = &profile->contexts.items[cell->context];
	const struct profile_cgroup *cgroup = &profile->cgroups.items[context->cgroup];
	const struct profile_cgroup *none = &profile->cgroups.items[0];

	if (container_title(cgroup))
		return (struct service){ *cgroup->pod_container ? cgroup->pod_container
								: container_title(cgroup),
					 cgroup };
	if (fnmatch("*.service", cgroup->unit, 0) == 0)
		return (struct service){ cgroup->unit, none };
	if (profile->threads.items[context->thread].kind == THREAD_KERNEL)
		return (struct service){ "kernel", none };
	return (struct service){ program_title(profile, cell->context), none };
}

static int compare_services(const struct profile *profile, const struct tally_cell *left,
			    const struct tally_cell *right)
{
	if (left->context == right->context)
		return 0;
	const struct service a = service_of(profile, left), b = service_of(profile, right);

	return strcmp(a.container->container_id, b.container->container_id)
		       ?: strcmp(a.name, b.name);
}

static int compare_cells(const void *left, const void *right, void *profile)
{
	const struct tally_cell *a = left, *b = right;

	/* Like stacks stay together, since a message can merge only those that it holds. */
	return compare_services(profile, a, b) ?: COMPARE(a->event == WAITS_EVENT, b->event == WAITS_EVENT) ?: COMPARE(a->event, b->event) ?: COMPARE(b->activity, a->activity) ?: COMPARE(a->stack, b->stack) ?: COMPARE(a->context, b->context);
}

int batch_tally(struct query *query, struct tally *tally)
{
	*tally = (struct tally){ .keys = TALLY_BOTH };
	const int error = tally__add_query(tally, query);

	if (!error && tally->cells.count)
		qsort_r(tally->cells.items, tally->cells.count, sizeof(struct tally_cell),
			compare_cells, (void *)query->profile);
	return error;
}

struct service batch__service(const struct batch *batch)
{
	return service_of(batch->query->profile, batch->cells);
}

char *batch__type_name(const struct batch *batch, const struct measure *measure)
{
	const struct profile *profile = batch->query->profile;

	/* As Go calls them, which is what pprof's users and servers know. */
	if (measure->event && measure->event == allocated_event_of(profile))
		return string_copy("alloc_space");
	if (measure->event && measure->event == held_event_of(profile))
		return string_copy("inuse_space");
	char *name = string_copy(or_unknown(measure__key(measure)));

	for (char *at = name; batch->is_for_server && *at; at++)
		if (!isalnum((unsigned char)*at))
			*at = '_';
	return name;
}

struct batch batch__first_part(const struct batch *batch, bool one_event)
{
	struct batch part = *batch;

	for (part.count = 0; part.count < batch->count; part.count++) {
		const struct tally_cell *cell = &batch->cells[part.count];

		if (compare_services(batch->query->profile, batch->cells, cell) != 0 ||
		    (one_event && cell->event != batch->cells->event))
			break;
	}
	return part;
}
