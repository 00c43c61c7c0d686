#include "query/held_levels.h"

#include "base/clock.h"
#include "query/holdings.h"

enum {
	MOST_STEPS = 1 << 14
};

/* Sums wrap around, so what is freed can simply be taken off. */
struct step {
	uint64_t change;
	uint64_t left; /* By programs that ended in it, and so held it for a part of it. */
};

struct steps {
	uint64_t start, end, length_ns;
	struct step *items; /* The first has all that came before the start. */
};

static int add_to_step(const struct profile_sample *sample, void *closure)
{
	const struct steps *steps = closure;

	if (sample->time >= steps->end)
		return 0;
	struct step *step =
		&steps->items[sample->time < steps->start
				      ? 0
				      : (sample->time - steps->start) / steps->length_ns + 1];

	step->change += held_change_of(sample);
	step->left += sample->holding == HOLDING_LEFT ? sample->value : 0;
	return 0;
}

int held_levels__take(struct held_levels *levels, struct query *query, uint64_t slot_ns)
{
	const uint64_t length = query->end - query->start;
	const uint64_t step_ns = (length / MOST_STEPS / MILLISECOND + 1) * MILLISECOND;
	const size_t count = length / step_ns + 2;
	AUTO_FREE struct step *items = memory_new(count, sizeof(*items));
	const int error = query__visit_holdings(
		query, add_to_step, &(struct steps){ query->start, query->end, step_ns, items });
	struct time_slots *slots = &levels->slots;
	uint64_t level = items[0].change - items[0].left;

	*levels = (struct held_levels){ .slots = time_slots__over(query, slot_ns, 1) };
	for (size_t i = 1; i < count; level -= items[i++].left) {
		level += items[i].change;
		/* Only a damaged file frees more than it has allocated. */
		const uint64_t held = level > INT64_MAX ? 0 : level;
		const uint64_t from = (i - 1) * step_ns, to = from + step_ns;

		for (size_t slot = from / slot_ns; slot < slots->slot_count && slot * slot_ns < to;
		     slot++)
			slots->values[slot] = MAX(slots->values[slot], held);
		if (held > levels->peak) {
			levels->peak = held;
			levels->peak_ns =
				roundup(query->start - query->profile->start + to, MILLISECOND);
		}
	}
	return error;
}

void held_levels__free(struct held_levels *levels)
{
	time_slots__free(&levels->slots);
}
