#include "query/mismatch.h"

#include "base/log.h"
#include "query/breakdown.h"
#include "query/words.h"

enum {
	MOST_LISTED = 10
};

/* One option of a filter, on its own. */
struct filter_part {
	const char *option;
	struct filter filter;
	const filter_ids *ids;
	const filter_patterns *patterns;
	enum dimension dimension;
	const char *plural;
};

static struct query_options options_like(const struct query *query, struct filter filter)
{
	return (struct query_options){ .filter = filter,
				       .measure = query->measure.kind,
				       .event = query->measure.event,
				       .names = query->names,
				       .folding = *query->folding };
}

static bool matches_nothing(const struct query *query, struct filter filter)
{
	const struct query_options options = options_like(query, filter);
	struct query *alone = NULL;
	const bool nothing =
		query__new(query->profile, &options, &alone) == 0 && query__has_samples(alone) == 0;

	query__free(alone);
	return nothing;
}

static void list_busiest(const struct query *query, enum dimension dimension, struct buffer *list)
{
	const struct query_options options = options_like(query, (struct filter){ 0 });
	const struct dimensions dimensions = one_dimension(dimension);
	AUTO(tally__free)
	struct tally tally = { .keys = dimensions__have_code(&dimensions) ? TALLY_STACK
									  : TALLY_CONTEXT };
	AUTO(breakdown__free) struct breakdown breakdown = { 0 };
	struct query *all = NULL;

	if (query__new(query->profile, &options, &all) == 0 && tally__add_query(&tally, all) == 0)
		breakdown__build(&breakdown, all, &tally, &dimensions);
	for (size_t i = 0; i < MIN(breakdown.rows.count, MOST_LISTED); i++) {
		buffer__add_string(list, i ? ", " : "");
		breakdown_row__add_label(&breakdown.rows.items[i], all, dimension, list);
	}
	if (breakdown.rows.count > MOST_LISTED)
		buffer__format(list, " and %s more (`bpfthr report --by %s`)",
			       units_count(breakdown.rows.count - MOST_LISTED).text,
			       dimension_key(dimension));
	query__free(all);
}

static void explain_part(const struct query *query, const struct filter_part *part)
{
	AUTO(buffer__free) struct buffer given = { 0 };
	AUTO(buffer__free) struct buffer there = { 0 };

	if (part->ids)
		vector_for_each(id, part->ids)
			buffer__format(&given, "--%s %d ", part->option, *id);
	else
		vector_for_each(pattern, part->patterns)
			buffer__format(&given, "--%s \"%s\" ", part->option, *pattern);
	list_busiest(query, part->dimension, &there);
	log_failure("%sleaves no sample. The profile's %s: %s.", buffer__string(&given),
		    part->plural, buffer__string(&there));
}

void mismatch_explain(const struct query *query)
{
	const struct filter *all = query->filter;
	const struct filter_part parts[] = {
		{ "pid", { .pids = all->pids }, &all->pids, NULL, BY_PROCESS, "processes" },
		{ "tid", { .tids = all->tids }, &all->tids, NULL, BY_THREAD, "threads" },
		{ "comm", { .comms = all->comms }, NULL, &all->comms, BY_COMM, "thread names" },
		{ "exe", { .exes = all->exes }, NULL, &all->exes, BY_EXE, "programs" },
		{ "container",
		  { .containers = all->containers },
		  NULL,
		  &all->containers,
		  BY_CONTAINER,
		  "containers" },
		{ "module",
		  { .modules = all->modules },
		  NULL,
		  &all->modules,
		  BY_MODULE,
		  "modules" },
		{ "focus", { .focus = all->focus }, NULL, &all->focus, BY_FUNCTION, "functions" },
		{ "ignore",
		  { .ignore = all->ignore },
		  NULL,
		  &all->ignore,
		  BY_FUNCTION,
		  "functions" },
	};

	if (matches_nothing(query, (struct filter){ 0 })) {
		log_failure("no sample passes the filters: the profile has no %s at all.",
			    measure__title(&query->measure));
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (matches_nothing(query, parts[i].filter)) {
			explain_part(query, &parts[i]);
			return;
		}
	if (matches_nothing(query, (struct filter){ .from = all->from, .to = all->to }))
		log_failure(
			"--time leaves no sample. The profile lasts %s; `bpfthr report --timeline` shows when it was busy.",
			units_duration(query->profile->end - query->profile->start).text);
	else
		log_failure(
			"each filter matches some samples, but none passes them all. Leave one out.");
}
