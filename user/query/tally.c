#include "query/tally.h"

size_t tally_cell__self_frame(const struct tally_cell *cell, const struct functions *functions,
			      const struct frame_list *frames)
{
	return cell->activity == ACTIVITY_RUNNING ? 0
						  : functions__first_user_frame(functions, frames);
}

static inline void add(struct tally *tally, struct tally_cell more)
{
	const uint32_t context = tally->keys & TALLY_CONTEXT ? more.context : 0;
	const uint32_t stack = tally->keys & TALLY_STACK ? more.stack : 0;
	uint64_t *number =
		table__slot(&tally->index, (uint64_t)context << 32 | stack, more.activity);

	if (!*number) {
		vector_push(&tally->cells, (struct tally_cell){ .context = context,
								.stack = stack,
								.activity = more.activity });
		*number = tally->cells.count;
	}
	amount__add(&tally->cells.items[*number - 1].amount, more.amount);
	amount__add(&tally->total, more.amount);
}

void tally__add_cell(struct tally *tally, struct tally_cell more)
{
	add(tally, more);
}

void tally__add(struct tally *tally, const struct profile_sample *sample)
{
	add(tally, (struct tally_cell){ sample->context, sample->stack, activity_of(sample),
					amount_of(sample) });
}

int tally__visit(const struct profile_sample *sample, void *tally)
{
	tally__add(tally, sample);
	return 0;
}

int tally__add_query(struct tally *tally, struct query *query)
{
	return query__visit(query, tally__visit, tally);
}

void tally__free(struct tally *tally)
{
	vector_free(&tally->cells);
	table__free(&tally->index);
	tally->total = (struct amount){ 0 };
}
