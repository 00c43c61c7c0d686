#include "query/query.h"

#include "base/clock.h"
#include "query/holdings.h"
#include "query/selection.h"

int query__new(const struct profile *profile, const struct query_options *options,
	       struct query **query)
{
	const struct filter *filter = &options->filter;
	const uint64_t length = profile->end > profile->start ? profile->end - profile->start : 0;
	struct query *made = NEW(struct query);

	*made = (struct query){
		.profile = profile,
		.functions = functions__new(profile, options->names, &options->folding),
		.wait_namer.profile = profile,
		.filter = filter,
		.names = options->names,
		.folding = &options->folding,
		.measure = measure_of(profile, options->measure, options->event),
		.period = options->period,
		.keeps_allocators = options->folding.keeps_machinery,
		.by_clock = options->by_clock || options->period.since,
		.start = profile->start + MIN(filter->from, length),
		.end = profile->start + MIN(filter->to ?: length, length),
	};
	const int error = selection__new(filter, profile, made->functions, &made->selection);

	if (error)
		query__free(made);
	else
		*query = made;
	return error;
}

void query__free(struct query *query)
{
	if (!query)
		return;
	selection__free(query->selection);
	vector_free(&query->long_waits);
	wait_namer__free(&query->wait_namer);
	functions__free(query->functions);
	free(query);
}

uint64_t query__period_ns(const struct query *query)
{
	return MAX(SECOND / MAX(query->profile->recording.rate_hz, 1), 1);
}

struct filtered_visit {
	struct query *query;
	struct selection *selection; /* NULL if it would take everything. */
	uint64_t from, to;
	profile_visitor *visit;
	void *closure;
	struct frees frees;
};

static uint64_t saturated_sum(uint64_t left, uint64_t right)
{
	return left + MIN(right, UINT64_MAX - left);
}

static int visit_part_inside(const struct filtered_visit *filtered,
			     const struct profile_sample *wait)
{
	const uint64_t start = MAX(wait->time, filtered->from);
	const uint64_t end = MIN(saturated_sum(wait->time, wait->wait.ns), filtered->to);
	struct profile_sample part = *wait;

	if (start >= end)
		return 0;
	part.time = start;
	part.wait.ns = end - start;
	part.value = (unsigned __int128)wait->value * part.wait.ns / wait->wait.ns;
	return filtered->visit(&part, filtered->closure);
}

static int visit_bytes(const struct filtered_visit *filtered, const struct profile_sample *sample,
		       uint64_t bytes)
{
	struct profile_sample shown = *sample;

	shown.value = bytes;
	if (!filtered->query->keeps_allocators)
		shown.stack = allocating_stack(filtered->query->profile, sample->stack);
	return bytes ? filtered->visit(&shown, filtered->closure) : 0;
}

/* A time filter chooses what was allocated within it. */
static bool takes_holding(const struct filtered_visit *filtered,
			  const struct profile_sample *sample)
{
	return sample->time < filtered->to && profile_sample__birth(sample) >= filtered->from &&
	       (!filtered->selection || selection__takes_sample(filtered->selection, sample));
}

static int visit_if_held(struct filtered_visit *filtered, const struct profile_sample *sample)
{
	if (sample->holding != HOLDING_BEGINS || !takes_holding(filtered, sample))
		return 0;
	return visit_bytes(filtered, sample, frees__take_off(&filtered->frees, sample));
}

static int visit_if_taken(const struct profile_sample *sample, void *closure)
{
	struct filtered_visit *filtered = closure;

	if (!measure__takes(&filtered->query->measure, sample->event))
		return 0;
	if (sample->holding)
		return visit_if_held(filtered, sample);
	struct profile_sample wait;

	if (sample->off_cpu) {
		sample = long_waits__join(&filtered->query->long_waits, filtered->query->profile,
					  sample);
		if (!sample)
			return 0;
		wait = *sample;
		wait.wait.kind = wait_namer__kind_of(&filtered->query->wait_namer, sample->stack,
						     sample->wait.kind);
		sample = &wait;
	}
	if (sample->time >= filtered->to ||
	    (filtered->selection && !selection__takes_sample(filtered->selection, sample)))
		return 0;
	if (sample->off_cpu &&
	    (sample->time < filtered->from || sample->wait.ns > filtered->to - sample->time))
		return visit_part_inside(filtered, sample);
	if (sample->time < filtered->from)
		return 0;
	return sample->grain ? visit_bytes(filtered, sample, sample->value)
			     : filtered->visit(sample, filtered->closure);
}

static struct filtered_visit filtered_visit_of(struct query *query, profile_visitor *visit,
					       void *closure)
{
	const struct filter *filter = query->filter;

	return (struct filtered_visit){
		.query = query,
		.selection = filter__is_empty(filter) ? NULL : query->selection,
		.from = filter->from ? saturated_sum(query->profile->start, filter->from) : 0,
		.to = filter->to ? saturated_sum(query->profile->start, filter->to) : UINT64_MAX,
		.visit = visit,
		.closure = closure,
	};
}

static int find_long_waits(struct query *query)
{
	if (query->measure.kind == MEASURE_EVENT || query->has_found_long_waits)
		return 0;
	query->has_found_long_waits = true;
	return long_waits__find(&query->long_waits, query->profile);
}

static int visit_with(int (*visit_all)(const struct profile *, profile_visitor *, void *),
		      struct query *query, profile_visitor *visit, void *closure)
{
	struct filtered_visit filtered = filtered_visit_of(query, visit, closure);
	const uint32_t held = held_event_of(query->profile);
	int result = find_long_waits(query);

	if (!result && held && measure__takes(&query->measure, held))
		result = frees__gather(&filtered.frees, query->profile, query->end);
	result = result ?: visit_all(query->profile, visit_if_taken, &filtered);
	frees__free(&filtered.frees);
	return result;
}

int query__visit(struct query *query, profile_visitor *visit, void *closure)
{
	return visit_with(profile__visit, query, visit, closure);
}

int query__visit_by_time(struct query *query, profile_visitor *visit, void *closure)
{
	return visit_with(profile__visit_by_time, query, visit, closure);
}

static int visit_holding(const struct profile_sample *sample, void *closure)
{
	const struct filtered_visit *filtered = closure;

	return sample->holding && takes_holding(filtered, sample)
		       ? filtered->visit(sample, filtered->closure)
		       : 0;
}

int query__visit_holdings(struct query *query, profile_visitor *visit, void *closure)
{
	struct filtered_visit filtered = filtered_visit_of(query, visit, closure);

	filtered.from = 0;
	return profile__visit(query->profile, visit_holding, &filtered);
}

void query__catch_up(struct query *query)
{
	query->start = query->profile->start;
	query->end = MAX(query->profile->end, query->start);
	functions__catch_up(query->functions);
	wait_namer__free(&query->wait_namer);
}

bool query__takes_context(const struct query *query, const struct profile_context *context)
{
	return selection__takes_context(query->selection, context);
}

static int stop_at_first(UNUSED const struct profile_sample *sample, UNUSED void *closure)
{
	return 1;
}

int query__has_samples(struct query *query)
{
	return query__visit(query, stop_at_first, NULL);
}
