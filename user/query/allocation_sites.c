#include "query/allocation_sites.h"

enum {
	OWN_FUNCTIONS = 3, /* Of the program's, rather than of its libraries. */
	MOST_FUNCTIONS = 16,
};

static uint64_t key_of(const struct functions *functions, const struct frame_list *frames)
{
	uint32_t ids[MOST_FUNCTIONS];
	size_t count = 0;

	for (size_t own = 0; count < MIN(frames->count, MOST_FUNCTIONS) && own < OWN_FUNCTIONS;
	     count++) {
		ids[count] = frames->items[count].function;
		own += !functions__get(functions, ids[count])->library;
	}
	return hash_bytes(ids, count * sizeof(*ids));
}

static void keep_common(struct allocation_site *site, const struct frame_list *frames)
{
	size_t common = 0;

	while (common < MIN(site->functions.count, frames->count) &&
	       site->functions.items[common] == frames->items[common].function)
		common++;
	site->functions.count = common;
}

static int largest_first(const void *left, const void *right)
{
	const struct allocation_site *a = left, *b = right;

	return COMPARE(b->amount.value, a->amount.value) ?: COMPARE(a->number, b->number);
}

void allocation_sites__find(struct allocation_sites *sites, const struct query *query,
			    const struct tally *stacks)
{
	AUTO(table__free) struct table numbers = { 0 };
	struct frame_list frames = { 0 };

	vector_for_each(cell, &stacks->cells) {
		functions__expand(query->functions, cell->stack, &frames);
		uint64_t *number = table__slot(&numbers, key_of(query->functions, &frames), 0);

		if (!*number) {
			*number = sites->count + 1;
			vector_push(sites, (struct allocation_site){ .number = *number });
			vector_for_each(frame, &frames)
				vector_push(&vector_last(sites)->functions, frame->function);
		}
		keep_common(&sites->items[*number - 1], &frames);
		amount__add(&sites->items[*number - 1].amount, cell->amount);
	}
	vector_sort(sites, largest_first);
	vector_free(&frames);
}

void allocation_sites__free(struct allocation_sites *sites)
{
	vector_for_each(site, sites)
		vector_free(&site->functions);
	vector_free(sites);
}
