#include "query/lookup.h"

#include "base/log.h"
#include "base/units.h"

enum {
	MOST_LISTED = 8
};

enum likeness {
	UNLIKE,
	CONTAINS,
	LAST_PART,
	SAME
};

static enum likeness likeness_of(const char *name, const char *text)
{
	if (strcmp(name, text) == 0)
		return SAME;
	const size_t extra = strlen(name) - MIN(strlen(text), strlen(name));

	if (extra && strcmp(name + extra, text) == 0 && strchr(":.#", name[extra - 1]))
		return LAST_PART;
	return strcasestr(name, text) ? CONTAINS : UNLIKE;
}

struct candidate {
	const struct function *function; /* NULL if it is in no sample. */
	uint64_t self;
	bool is_shown; /* In some stack, it is not folded away. */
};

typedef VECTOR(struct candidate) candidates;

static int hottest_first(const void *left_candidate, const void *right_candidate)
{
	const struct candidate *left = left_candidate, *right = right_candidate;

	return COMPARE(right->self, left->self) ?: COMPARE(right->is_shown, left->is_shown)
		?: strcmp(left->function->name, right->function->name);
}

static void list_candidates(struct functions *functions, const struct tally *tally, candidates *all)
{
	struct frame_list frames = { 0 };
	size_t count = 0;

	vector_for_each(cell, &tally->cells) {
		functions__expand_all(functions, cell->stack, &frames);
		vector_resize(all, functions__limit(functions));
		vector_for_each(frame, &frames)
			all->items[frame->function].function =
				functions__get(functions, frame->function);
		functions__expand(functions, cell->stack, &frames);
		vector_for_each(frame, &frames)
			all->items[frame->function].is_shown = true;
		all->items[frames.items[tally_cell__self_frame(cell, functions, &frames)].function]
			.self += cell->amount.value;
	}
	vector_free(&frames);
	vector_for_each(candidate, all)
		if (candidate->function)
			all->items[count++] = *candidate;
	all->count = count;
	vector_sort(all, hottest_first);
}

/* Of two that fit equally well, one that views show is meant before one that they fold away. */
static unsigned fitness_of(const struct candidate *candidate, const char *text)
{
	return 2 * MAX(likeness_of(candidate->function->name, text),
		       likeness_of(candidate->function->bare_name, text)) +
	       candidate->is_shown;
}

const char *lookup_function(const struct query *query, const struct tally *tally, const char *text)
{
	AUTO(table__free) struct table names = { 0 };
	AUTO(buffer__free) struct buffer list = { 0 };
	candidates all = { 0 };
	unsigned most_fitness = 0;
	const char *found = NULL;

	list_candidates(query->functions, tally, &all);
	vector_for_each(candidate, &all)
		most_fitness = MAX(most_fitness, fitness_of(candidate, text));
	vector_for_each(candidate, &all) {
		const char *name = candidate->function->name;

		if (fitness_of(candidate, text) != most_fitness ||
		    table__get(&names, (uintptr_t)name, 0))
			continue;
		if (names.count < MOST_LISTED)
			buffer__format(&list, "%s%s", names.count ? ", " : "", name);
		table__put(&names, (uintptr_t)name, 0, true);
		found = name;
	}
	vector_free(&all);
	const enum likeness best = most_fitness / 2;

	if (best != UNLIKE && names.count == 1) {
		functions__reveal(query->functions, found);
		return found;
	}
	if (best == UNLIKE)
		log_failure("no sampled function is called \"%s\". The hottest are: %s.", text,
			    found ? buffer__string(&list) : "none");
	else
		log_failure("\"%s\" could be any of %s functions. Give one in full: %s%s.", text,
			    units_count(names.count).text, buffer__string(&list),
			    names.count > MOST_LISTED ? " and others" : "");
	return NULL;
}
