#include "query/tally.h"

size_t tally_cell__self_frame(const struct tally_cell *cell, const struct functions *functions,
			      const struct frame_list *frames)
{
	return cell->activity == ACTIVITY_RUNNING ? 0
						  : functions__first_user_frame(functions, frames);
}

void tally__add(struct tally *tally, const struct profile_sample *sample)
{
	const uint32_t context = tally->keys & TALLY_CONTEXT ? sample->context : 0;
	const uint32_t stack = tally->keys & TALLY_STACK ? sample->stack : 0;
	const unsigned activity = activity_of(sample);
	const struct amount amount = amount_of(sample);
	uint64_t *number = table__slot(&tally->index, (uint64_t)context << 32 | stack, activity);

	if (!*number) {
		vector_push(&tally->cells, (struct tally_cell){ .context = context,
								.stack = stack,
								.activity = activity });
		*number = tally->cells.count;
	}
	amount__add(&tally->cells.items[*number - 1].amount, amount);
	amount__add(&tally->total, amount);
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
