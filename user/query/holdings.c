#include "query/holdings.h"

#include "base/text.h"

static uint32_t bytes_event(const struct profile *profile, const char *name)
{
	for (uint32_t event = FIRST_EVENT; event < profile->events.count; event++)
		if (profile->events.items[event].unit == UNIT_BYTES &&
		    strcmp(profile->events.items[event].name, name) == 0)
			return event;
	return 0;
}

uint32_t allocated_event_of(const struct profile *profile)
{
	return bytes_event(profile, ALLOCATED_EVENT);
}

uint32_t held_event_of(const struct profile *profile)
{
	return bytes_event(profile, HELD_EVENT);
}

static bool is_operator_new(const struct profile *profile, uint32_t location_id)
{
	const struct profile_location *location = &profile->locations.items[location_id];
	const char *symbol =
		location->frame_count
			? profile->frames.items[location->first_frame + location->frame_count - 1]
				  .symbol
			: "";

	return text_starts_with(symbol, "_Znwm") || text_starts_with(symbol, "_Znam") ||
	       text_starts_with(symbol, "operator new");
}

uint32_t allocating_stack(const struct profile *profile, uint32_t stack)
{
	const struct profile_stack *nodes = profile->stacks.items;

	do {
		const uint32_t caller = nodes[stack].parent;

		if (!nodes[caller].parent)
			break;
		stack = caller;
	} while (is_operator_new(profile, nodes[stack].location));
	return stack;
}

static uint64_t site_of(const struct profile_sample *sample)
{
	return (uint64_t)sample->context << 32 | sample->stack;
}

struct gathering {
	struct frees *frees;
	uint64_t end;
};

static int add_free(const struct profile_sample *sample, void *closure)
{
	const struct gathering *gathering = closure;
	/* What is handed on at the very end is held then; the next file has it from that time. */
	const bool is_gone =
		(sample->holding == HOLDING_FREED && sample->time <= gathering->end) ||
		(sample->holding == HOLDING_HANDED_ON && sample->time < gathering->end);

	if (is_gone && sample->value) {
		uint64_t *bytes = table__slot(&gathering->frees->bytes, site_of(sample),
					      profile_sample__birth(sample));

		*bytes += MIN(sample->value, UINT64_MAX - *bytes);
	}
	return 0;
}

int frees__gather(struct frees *frees, const struct profile *profile, uint64_t end)
{
	return profile__visit(profile, add_free, &(struct gathering){ frees, end });
}

uint64_t frees__take_off(struct frees *frees, const struct profile_sample *sample)
{
	const uint64_t site = site_of(sample), birth = profile_sample__birth(sample);
	const uint64_t freed = table__get(&frees->bytes, site, birth);

	if (freed > sample->value)
		table__put(&frees->bytes, site, birth, freed - sample->value);
	else if (freed)
		table__remove(&frees->bytes, site, birth);
	return sample->value - MIN(freed, sample->value);
}

void frees__free(struct frees *frees)
{
	table__free(&frees->bytes);
}
