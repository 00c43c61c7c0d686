/* The call tree and the samples as columns of numbers, which pack far better than rows. */
#include "base/clock.h"
#include "export/html_data.h"

enum column {
	COLUMN_TIME,
	COLUMN_CONTEXT,
	COLUMN_NODE,
	COLUMN_WEIGHT,
	/* Waits only. */
	COLUMN_LENGTH,
	COLUMN_KIND,
	COLUMN_WAKER,
	COLUMN_WAKER_CONTEXT,
	COLUMN_COUNT
};

struct sample_columns {
	struct buffer columns[COLUMN_COUNT];
	int64_t latest;
};

struct builder {
	struct html_data *data;
	const struct profile *profile;
	uint32_t *positions;	     /* Of each node in the preorder. */
	struct sample_columns *sets; /* By event. */
};

static void add_tree(struct html_data *data)
{
	const struct call_tree *calls = &data->tree.calls;
	AUTO(buffer__free) struct buffer labels = { 0 };
	uint32_t node = 0;

	do {
		buffer__add_uleb(&data->columns, calls->nodes.items[node].depth);
		buffer__add_uleb(&labels, calls->nodes.items[node].label);
	} while ((node = call_tree__next(calls, node, true)));
	buffer__add(&data->columns, labels.bytes, labels.size);
}

static void add_wait(struct html_data *data, struct buffer *columns,
		     const struct profile_wait *wait)
{
	const uint32_t waker = wait->waker == WAKER_THREAD ? wait->waker_context : 0;

	buffer__add_uleb(&columns[COLUMN_LENGTH], wait->ns / MICROSECOND);
	buffer__add_uleb(&columns[COLUMN_KIND], wait->kind);
	buffer__add_uleb(&columns[COLUMN_WAKER], wait->waker);
	buffer__add_uleb(&columns[COLUMN_WAKER_CONTEXT], waker);
	data->waker_contexts[waker] = waker != 0;
}

static int add_sample(const struct profile_sample *sample, void *closure)
{
	struct builder *builder = closure;
	struct html_data *data = builder->data;
	struct sample_columns *set = &builder->sets[sample->event];
	const int64_t moment = MAX(html_moment(builder->profile, sample->time), set->latest);

	buffer__add_uleb(&set->columns[COLUMN_TIME], moment - set->latest);
	buffer__add_uleb(&set->columns[COLUMN_CONTEXT], sample->context);
	buffer__add_uleb(&set->columns[COLUMN_NODE],
			 builder->positions[flame_tree__leaf(&data->tree, sample)]);
	buffer__add_uleb(&set->columns[COLUMN_WEIGHT], sample->value);
	set->latest = moment;
	data->sampled_contexts[sample->context] = true;
	if (sample->off_cpu)
		add_wait(data, set->columns, &sample->wait);
	data->sample_counts[sample->event]++;
	return 0;
}

static void move_columns(struct buffer *out, struct sample_columns *set)
{
	for (int i = 0; i < COLUMN_COUNT; i++) {
		buffer__add(out, set->columns[i].bytes, set->columns[i].size);
		buffer__free(&set->columns[i]);
	}
}

int html_data__build(struct html_data *data, struct query *query)
{
	*data = (struct html_data){
		.sample_counts = memory_new(query->profile->events.count, sizeof(uint64_t)),
		.sampled_contexts = memory_new(query->profile->contexts.count, sizeof(bool)),
		.waker_contexts = memory_new(query->profile->contexts.count, sizeof(bool)),
	};
	flame_tree__init(&data->tree, query, FLAME_BY_PROGRAM);
	struct sample_stats stats;
	int error = sample_stats__of_query(query, &stats)
		?: process_tree__build(&data->processes, query, (struct tree_options){ .part_of_profile = true })
		?: flame_tree__add_samples(&data->tree);

	if (error)
		return error;
	advice__gather_for_query(&data->advice, query, &stats);
	add_tree(data);
	AUTO_FREE uint32_t *positions = flame_tree__positions(&data->tree);
	AUTO_FREE struct sample_columns *sets =
		memory_new(query->profile->events.count, sizeof(*sets));
	struct builder builder = {
		.data = data, .profile = query->profile, .positions = positions, .sets = sets
	};

	error = query__visit_by_time(query, add_sample, &builder);
	for (size_t event = 0; event < query->profile->events.count; event++)
		move_columns(&data->columns, &sets[event]);
	return error;
}

void html_data__free(struct html_data *data)
{
	flame_tree__free(&data->tree);
	process_tree__free(&data->processes);
	free(data->sample_counts);
	free(data->sampled_contexts);
	free(data->waker_contexts);
	buffer__free(&data->columns);
	advice__free(&data->advice);
}
