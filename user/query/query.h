/* The samples of one profile that pass a filter and count towards one measure. */
#pragma once

#include "query/amount.h"
#include "query/filter.h"
#include "query/functions.h"
#include "query/long_waits.h"
#include "query/measure.h"
#include "query/wait_names.h"

/* Zeroed, it asks for all samples of the first event, with short names and no machinery. */
struct query_options {
	struct filter filter;
	enum measure_kind measure;
	uint32_t event; /* As for measure_of(). */
	enum name_style names;
	struct folding folding;
	struct profile_period period; /* What the profile was loaded for. */
	bool by_clock;		      /* Views give times of day, as for a daemon's folder. */
};

struct query {
	const struct profile *profile;
	struct functions *functions;
	struct wait_namer wait_namer;
	const struct filter *filter;
	enum name_style names;
	const struct folding *folding;
	struct measure measure;
	struct profile_period period;
	bool by_clock;
	bool keeps_allocators; /* Otherwise, memory's stacks are as allocating_stack() gives them.
				*/
	uint64_t start, end;   /* The profile's, narrowed by the filter. */

	/* Private. */
	struct selection *selection;
	struct long_waits long_waits;
	bool has_found_long_waits;
};

/* `profile` and `options` must outlive the query. Fails, and logs, for a bad expression. */
int query__new(const struct profile *profile, const struct query_options *options,
	       struct query **query);
/* Accepts NULL. */
void query__free(struct query *query);

/* The wall clock at one of the profile's times. */
static inline uint64_t query__unix_ns(const struct query *query, uint64_t time)
{
	return query->profile->start_unix_ns + (time - query->profile->start);
}

/* The wall clock at its start. */
static inline uint64_t query__start_unix_ns(const struct query *query)
{
	return query__unix_ns(query, query->start);
}

/* How much of its time was recorded, for rates. Where the gaps lie is not kept, so a part that
 * --time chooses counts whole. */
static inline uint64_t query__recorded_ns(const struct query *query)
{
	const uint64_t length = query->end - query->start;

	return query->filter->from || query->filter->to
		       ? length
		       : length - MIN(query->profile->unrecorded_ns, length);
}

/* Whether only a period was loaded. What is counted by the file, not by the sample, covers more. */
static inline bool query__is_of_period(const struct query *query)
{
	return query->period.since || query->period.until;
}

/* The event that gives its CPU time, or 0 if it takes none. */
static inline uint32_t query__cpu_event(const struct query *query)
{
	if (query->measure.kind == MEASURE_EVERY)
		return cpu_event_of(query->profile);
	return query->measure.unit == UNIT_NANOSECONDS ? query->measure.event : 0;
}

/* The time between samples, as the recorder was asked for it. Never 0. */
uint64_t query__period_ns(const struct query *query);

/* As profile__visit. A wait comes in one piece, cut to the part inside the filter's times, and
 * with the kind that wait_namer__kind_of() gives it. */
int query__visit(struct query *query, profile_visitor *visit, void *closure);
int query__visit_by_time(struct query *query, profile_visitor *visit, void *closure);

/* For one with no filter, whose profile has since grown and gained names. */
void query__catch_up(struct query *query);

/* Every sample of held memory that passes the filter, whatever the measure, and whether it gives
 * bytes or takes them back. The other visits give only what is still held at the query's end. */
int query__visit_holdings(struct query *query, profile_visitor *visit, void *closure);

/* By the filter's ids, names and containers alone. `context` need not be in the profile's table. */
bool query__takes_context(const struct query *query, const struct profile_context *context);

/* 1 if any sample passes, 0 if none does, or a failure to read, which has been logged. */
int query__has_samples(struct query *query);
