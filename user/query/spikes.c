#include "query/spikes.h"

#include <math.h>

enum {
	MOST_LANES = 4096,
	TIMES_USUAL = 3,
	LONGEST_DIP = 3, /* In slots. A thread may lose its CPU in the middle of a spike. */
	/* High, since thousands of functions are tried in hundreds of slots. */
	DEVIATIONS = 6,
	LEAST_SAMPLES = 10,
};

struct lane_range {
	uint32_t first, count;
};

struct candidate {
	struct spike spike;
	double excess;
};

struct search {
	struct spikes *spikes;
	struct query *query;
	double period;			/* What a sample usually stands for. */
	struct lane_range *stack_lanes; /* By stack, into `lanes`. */
	VECTOR(uint32_t) lanes;
	VECTOR(struct candidate) candidates;
	struct tally tallies[MOST_SPIKES];
	uint64_t first_seen[MOST_SPIKES], last_seen[MOST_SPIKES];
};

static void search__free(struct search *search)
{
	free(search->stack_lanes);
	vector_free(&search->lanes);
	vector_free(&search->candidates);
	for (size_t i = 0; i < MOST_SPIKES; i++)
		tally__free(&search->tallies[i]);
}

static void list_lanes_of_stacks(struct search *search, const struct tally *tally)
{
	struct functions *functions = search->query->functions;
	const size_t lane_count = search->spikes->timeline.lane_count;
	AUTO_FREE uint32_t *lane_numbers =
		memory_new(functions__limit(functions), sizeof(uint32_t));
	AUTO_FREE const struct lane_range **listed_for = memory_new(lane_count + 1, sizeof(void *));
	struct frame_list frames = { 0 };

	for (size_t lane = 0; lane < lane_count; lane++)
		lane_numbers[search->spikes->functions.rows.items[lane].function] = lane + 1;
	search->stack_lanes =
		memory_new(search->query->profile->stacks.count, sizeof(struct lane_range));
	vector_reserve(&search->lanes, 1);
	vector_for_each(cell, &tally->cells) {
		struct lane_range *range = &search->stack_lanes[cell->stack];

		if (range->count)
			continue;
		range->first = search->lanes.count;
		functions__expand(functions, cell->stack, &frames);
		vector_for_each(frame, &frames) {
			const uint32_t number = lane_numbers[frame->function];

			if (number && listed_for[number] != range)
				vector_push(&search->lanes, number - 1);
			listed_for[number] = range;
		}
		range->count = search->lanes.count - range->first;
	}
	vector_free(&frames);
}

static int add_to_lanes(const struct profile_sample *sample, void *closure)
{
	struct search *search = closure;
	const struct lane_range *range = &search->stack_lanes[sample->stack];

	time_slots__add(&search->spikes->timeline, sample, search->lanes.items + range->first,
			range->count);
	return 0;
}

/* What a lane has in an ordinary slot: its mean outside those that stand out. */
static double usual_value(const struct time_slots *timeline, uint32_t lane, uint64_t total)
{
	const double mean = (double)total / (double)timeline->slot_count;
	double sum = 0, count = 0;

	for (size_t slot = 0; slot < timeline->slot_count; slot++)
		if ((double)time_slots__get(timeline, slot, lane) <= TIMES_USUAL * mean) {
			sum += (double)time_slots__get(timeline, slot, lane);
			count++;
		}
	return MAX(sum / MAX(count, 1), mean / 2);
}

/* The end of the slots from `first` that are above `level`, short dips aside. */
static size_t end_of_run(const struct time_slots *timeline, uint32_t lane, size_t first,
			 double level)
{
	size_t end = first;

	for (size_t slot = first; slot < timeline->slot_count && slot <= end + LONGEST_DIP; slot++)
		if ((double)time_slots__get(timeline, slot, lane) > level)
			end = slot + 1;
		else if (slot == first)
			break;
	return end;
}

static void find_candidates(struct search *search, uint32_t lane)
{
	const struct time_slots *timeline = &search->spikes->timeline;
	const double usual =
		usual_value(timeline, lane, search->spikes->functions.rows.items[lane].total.value);
	const double period = search->period;

	for (size_t first = 0, end; first < timeline->slot_count; first = end + 1) {
		end = end_of_run(timeline, lane, first, TIMES_USUAL * usual);
		const double expected = usual * (double)(end - first);
		double excess = -expected;

		for (size_t slot = first; slot < end; slot++)
			excess += (double)time_slots__get(timeline, slot, lane);
		if (excess > DEVIATIONS * sqrt(expected * period) + LEAST_SAMPLES * period)
			vector_push(
				&search->candidates,
				(struct candidate){ .spike = { .lane = lane,
							       .start = timeline->start +
									first * timeline->slot_ns,
							       .end = timeline->start +
								      end * timeline->slot_ns },
						    .excess = excess });
	}
}

static int compare_candidates(const void *left_candidate, const void *right_candidate)
{
	const struct candidate *left = left_candidate, *right = right_candidate;

	return COMPARE(right->excess, left->excess) ?: COMPARE(left->spike.lane, right->spike.lane)
		?: COMPARE(left->spike.start, right->spike.start);
}

static void choose_spikes(struct search *search)
{
	struct spikes *spikes = search->spikes;

	vector_sort(&search->candidates, compare_candidates);
	vector_for_each(candidate, &search->candidates) {
		bool overlaps = false;

		for (size_t i = 0; i < spikes->count; i++)
			overlaps |= candidate->spike.start < spikes->items[i].end &&
				    spikes->items[i].start < candidate->spike.end;
		if (!overlaps && spikes->count < MOST_SPIKES)
			spikes->items[spikes->count++] = candidate->spike;
	}
}

static bool stack_has_lane(const struct search *search, uint32_t stack, uint32_t lane)
{
	const struct lane_range *range = &search->stack_lanes[stack];

	for (uint32_t i = 0; i < range->count; i++)
		if (search->lanes.items[range->first + i] == lane)
			return true;
	return false;
}

static int add_to_spikes(const struct profile_sample *sample, void *closure)
{
	struct search *search = closure;
	const uint64_t end = sample->time + (sample->off_cpu ? sample->wait.ns : 1);

	for (size_t i = 0; i < search->spikes->count; i++) {
		const struct spike *spike = &search->spikes->items[i];

		if (end <= spike->start || sample->time >= spike->end ||
		    !stack_has_lane(search, sample->stack, spike->lane))
			continue;
		search->first_seen[i] = MIN(search->first_seen[i] ?: UINT64_MAX, sample->time);
		search->last_seen[i] = MAX(search->last_seen[i], end);
		search->tallies[i].keys = TALLY_BOTH;
		tally__add(&search->tallies[i], sample);
	}
	return 0;
}

static void describe_spike(const struct search *search, size_t index)
{
	struct spike *spike = &search->spikes->items[index];
	uint64_t most = 0;

	spike->start = MAX(search->first_seen[index], search->query->start);
	spike->end = MAX(search->last_seen[index], spike->start + 1);
	spike->value = search->tallies[index].total.value;
	vector_for_each(cell, &search->tallies[index].cells)
		if (cell->amount.value > most) {
			most = cell->amount.value;
			spike->context = cell->context;
			spike->stack = cell->stack;
		}
}

int spikes__find(struct spikes *spikes, struct query *query, const struct tally *tally,
		 uint64_t slot_ns)
{
	AUTO(search__free) struct search search = { .spikes = spikes, .query = query };
	const struct dimensions by_function = one_dimension(BY_FUNCTION);

	search.period = query->measure.unit == UNIT_NANOSECONDS
				? (double)query__period_ns(query)
				: (double)tally->total.value / (double)MAX(tally->total.samples, 1);
	*spikes = (struct spikes){ 0 };
	breakdown__build(&spikes->functions, query, tally, &by_function);
	breakdown__sort_by_total(&spikes->functions);
	spikes->timeline =
		time_slots__over(query, slot_ns, MIN(spikes->functions.rows.count, MOST_LANES));
	list_lanes_of_stacks(&search, tally);
	int error = query__visit(query, add_to_lanes, &search);

	if (error)
		return error;
	for (uint32_t lane = 0; lane < spikes->timeline.lane_count; lane++)
		find_candidates(&search, lane);
	choose_spikes(&search);
	error = spikes->count ? query__visit(query, add_to_spikes, &search) : 0;
	for (size_t i = 0; i < spikes->count; i++)
		describe_spike(&search, i);
	return error;
}

void spikes__free(struct spikes *spikes)
{
	breakdown__free(&spikes->functions);
	time_slots__free(&spikes->timeline);
}
