#include "query/tally.h"

enum {
	BATCH_SIZE = 64
};

size_t tally_cell__self_frame(const struct tally_cell *cell, const struct functions *functions,
			      const struct frame_list *frames)
{
	return cell->activity == ACTIVITY_RUNNING ? 0
						  : functions__first_user_frame(functions, frames);
}

static uint64_t key_of(const struct tally *tally, const struct tally_cell *cell)
{
	return (tally->keys & TALLY_CONTEXT ? (uint64_t)cell->context << 32 : 0) |
	       (tally->keys & TALLY_STACK ? cell->stack : 0);
}

static uint64_t kind_of(const struct tally_cell *cell)
{
	return (uint64_t)cell->event * ACTIVITY_COUNT + cell->activity;
}

static bool is_found_by_id(const struct tally *tally, const struct tally_cell *cell)
{
	return tally->keys != TALLY_BOTH && cell->event == FIRST_EVENT;
}

static uint32_t id_of(const struct tally *tally, const struct tally_cell *cell)
{
	return tally->keys == TALLY_STACK ? cell->stack : cell->context;
}

static size_t add_empty_cell(struct tally *tally, const struct tally_cell *like)
{
	const uint64_t key = key_of(tally, like);

	vector_push(&tally->cells, (struct tally_cell){ .context = key >> 32,
							.stack = (uint32_t)key,
							.event = like->event,
							.activity = like->activity });
	return tally->cells.count;
}

static inline size_t index_of(struct tally *tally, const struct tally_cell *like)
{
	if (!is_found_by_id(tally, like)) {
		uint64_t *number = table__slot(&tally->index, key_of(tally, like), kind_of(like));

		*number = *number ?: add_empty_cell(tally, like);
		return *number - 1;
	}
	const size_t id = id_of(tally, like);

	if (id >= tally->by_id.count)
		vector_resize(&tally->by_id, id + 1);
	if (!tally->by_id.items[id])
		tally->by_id.items[id] = add_empty_cell(tally, like);
	return tally->by_id.items[id] - 1;
}

static void prefetch_number(const struct tally *tally, const struct tally_cell *like)
{
	if (!is_found_by_id(tally, like))
		table__prefetch(&tally->index, key_of(tally, like), kind_of(like));
	else if (id_of(tally, like) < tally->by_id.count)
		__builtin_prefetch(&tally->by_id.items[id_of(tally, like)]);
}

static void add_at(struct tally *tally, size_t index, struct amount amount)
{
	amount__add(&tally->cells.items[index].amount, amount);
	amount__add(&tally->total, amount);
}

static struct tally_cell cell_of(const struct profile_sample *sample)
{
	return (struct tally_cell){ sample->context, sample->stack, sample->event,
				    activity_of(sample), amount_of(sample) };
}

void tally__add_cell(struct tally *tally, struct tally_cell more)
{
	add_at(tally, index_of(tally, &more), more.amount);
}

void tally__add(struct tally *tally, const struct profile_sample *sample)
{
	const struct tally_cell cell = cell_of(sample);

	add_at(tally, index_of(tally, &cell), cell.amount);
}

int tally__visit(const struct profile_sample *sample, void *tally)
{
	tally__add(tally, sample);
	return 0;
}

/* With many stacks, each sample misses the cache twice. In a batch those misses overlap. */
struct cell_batch {
	struct tally *tally;
	tally_gate *admits;
	void *closure;
	struct tally_cell cells[BATCH_SIZE];
	size_t count;
};

static void add_batch(struct cell_batch *batch)
{
	size_t indexes[BATCH_SIZE];

	for (size_t i = 0; i < batch->count; i++) {
		indexes[i] = index_of(batch->tally, &batch->cells[i]);
		__builtin_prefetch(&batch->tally->cells.items[indexes[i]].amount);
		__builtin_prefetch(&batch->tally->cells.items[indexes[i]].amount.variance);
	}
	for (size_t i = 0; i < batch->count; i++)
		add_at(batch->tally, indexes[i], batch->cells[i].amount);
	batch->count = 0;
}

static int add_to_batch(const struct profile_sample *sample, void *closure)
{
	struct cell_batch *batch = closure;

	if (batch->admits && !batch->admits(sample, batch->closure))
		return 0;
	struct tally_cell *cell = &batch->cells[batch->count++];

	*cell = cell_of(sample);
	prefetch_number(batch->tally, cell);
	if (batch->count == BATCH_SIZE)
		add_batch(batch);
	return 0;
}

int tally__add_query_if(struct tally *tally, struct query *query, tally_gate *admits, void *closure)
{
	struct cell_batch batch = { .tally = tally, .admits = admits, .closure = closure };
	const int error = query__visit(query, add_to_batch, &batch);

	add_batch(&batch);
	return error;
}

int tally__add_query(struct tally *tally, struct query *query)
{
	return tally__add_query_if(tally, query, NULL, NULL);
}

void tally__free(struct tally *tally)
{
	vector_free(&tally->cells);
	vector_free(&tally->by_id);
	table__free(&tally->index);
	tally->total = (struct amount){ 0 };
}
