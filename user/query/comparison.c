#include "query/comparison.h"

#include <math.h>

#include "query/source_matches.h"
#include "query/words.h"

struct merger {
	struct comparison *comparison;
	struct table function_numbers; /* By name and whether it is the kernel's, or by source;
					  from 1. */
	struct source_matches sources;
	VECTOR(uint64_t) counted_in; /* By function: the last cell that was added to its total. */
	uint64_t cell_count;
	/* Of the side that is being added. */
	struct functions *functions;
	struct table shared_modules;
	VECTOR(uint32_t) numbers; /* By its own functions' ids. */
	struct frame_list frames;
};

static void merger__free(struct merger *merger)
{
	table__free(&merger->function_numbers);
	source_matches__free(&merger->sources);
	vector_free(&merger->counted_in);
	table__free(&merger->shared_modules);
	vector_free(&merger->numbers);
	vector_free(&merger->frames);
}

static void change__add(struct change *sum, const struct change *more)
{
	sum->value[BEFORE] += more->value[BEFORE];
	sum->value[AFTER] += more->value[AFTER];
	sum->variance += more->variance;
}

/* Marks the paths of `profile`'s modules that are the same build in `other`. */
static void find_shared_modules(const struct profile *profile, const struct profile *other,
				struct table *shared)
{
	AUTO(table__free) struct table builds = { 0 };

	vector_for_each(module, &other->modules)
		if (*module->build_id)
			table__put(&builds, hash_bytes(module->build_id, strlen(module->build_id)),
				   0, true);
	vector_for_each(module, &profile->modules)
		if (table__get(&builds, hash_bytes(module->build_id, strlen(module->build_id)), 0))
			table__put(shared, (uintptr_t)module->path, 0, true);
}

static char *name_across_builds(const struct function *function, const struct table *shared)
{
	if (function->language)
		return string_copy(function->name);
	if (function->kind == FUNCTION_UNNAMED &&
	    !table__get(shared, (uintptr_t)function->module, 0))
		return string_format("[unnamed in %s]",
				     *function->module ? path_base(function->module) : "no module");
	return string_copy_n(function->name, function->kind == FUNCTION_NAMED
						     ? length_without_clone_suffix(function->name)
						     : strlen(function->name));
}

/* The place among the comparison's functions, from 1, of one of the present side's. */
static uint32_t number_of(struct merger *merger, uint32_t id)
{
	struct comparison *comparison = merger->comparison;

	if (id >= merger->numbers.count)
		vector_resize(&merger->numbers, functions__limit(merger->functions));
	if (merger->numbers.items[id])
		return merger->numbers.items[id];
	const struct function *function = functions__get(merger->functions, id);
	AUTO_FREE char *text = name_across_builds(function, &merger->shared_modules);
	const char *name = string_pool__keep(&comparison->names, text);
	const uint32_t source = source_matches__number(&merger->sources, id);
	uint64_t *number =
		source ? table__slot(&merger->function_numbers, 0, source)
		       : table__slot(&merger->function_numbers, (uintptr_t)name, function->kernel);

	if (!*number) {
		struct string_pool *names = &comparison->names;

		vector_push(
			&comparison->functions,
			(struct compared_function){
				.name = source ? string_pool__keep(names, function->bare_name)
					       : name,
				.module = string_pool__keep(names, function->module),
				.short_module = string_pool__keep(names, function->short_module) });
		vector_push(&comparison->call_names, name);
		vector_push(&merger->counted_in, 0);
		*number = comparison->functions.count;
	}
	return merger->numbers.items[id] = *number;
}

static void add_cell(struct merger *merger, const struct tally_cell *cell, enum side side)
{
	struct comparison *comparison = merger->comparison;
	const double work = comparison->work[side];
	/* Samples that stand for an unknown number are all chance. */
	const double variance = comparison->measure.unit == UNIT_SAMPLES
					? (double)cell->amount.samples
					: cell->amount.variance;
	struct change change = { .variance = variance / (work * work) };
	uint32_t node = 0;

	change.value[side] = (double)cell->amount.value / work;
	merger->cell_count++;
	functions__expand_activity(merger->functions, cell->stack, cell->activity, &merger->frames);
	const size_t self = tally_cell__self_frame(cell, merger->functions, &merger->frames);

	for (size_t i = merger->frames.count; i-- > 0;) {
		const uint32_t number = number_of(merger, merger->frames.items[i].function);
		struct compared_function *function = &comparison->functions.items[number - 1];

		if (i == self)
			change__add(&function->self, &change);
		if (merger->counted_in.items[number - 1] != merger->cell_count)
			change__add(&function->total, &change);
		merger->counted_in.items[number - 1] = merger->cell_count;
		node = call_tree__child(&comparison->calls, node, number);
	}
	vector_resize(&comparison->call_totals, comparison->calls.nodes.count);
	change__add(&comparison->call_totals.items[node], &change);
}

static int add_side(struct merger *merger, struct query *const queries[SIDE_COUNT], enum side side)
{
	AUTO(tally__free) struct tally tally = { .keys = TALLY_STACK };
	const int error = tally__add_query(&tally, queries[side]);

	merger->functions = queries[side]->functions;
	merger->numbers.count = 0;
	source_matches__add_run(&merger->sources, queries[side]->profile, merger->functions);
	table__free(&merger->shared_modules);
	find_shared_modules(queries[side]->profile, queries[!side]->profile,
			    &merger->shared_modules);
	vector_for_each(cell, &tally.cells)
		add_cell(merger, cell, side);
	return error;
}

static int largest_first(const struct call_tree *tree, uint32_t left, uint32_t right,
			 const void *closure)
{
	const struct comparison *comparison = closure;

	return COMPARE(change__both_sides(&comparison->call_totals.items[right]),
		       change__both_sides(&comparison->call_totals.items[left]))
		       ?: strcmp(comparison->call_names.items[tree->nodes.items[left].label],
				 comparison->call_names.items[tree->nodes.items[right].label]);
}

static int compare_functions(const void *left_function, const void *right_function)
{
	const struct compared_function *left = left_function, *right = right_function;

	return COMPARE(fabs(change__delta(&right->self)), fabs(change__delta(&left->self)))
		?: COMPARE(fabs(change__delta(&right->total)), fabs(change__delta(&left->total)))
		?: strcmp(left->name, right->name);
}

int comparison__build(struct comparison *comparison, struct query *const queries[SIDE_COUNT],
		      const double work[SIDE_COUNT])
{
	AUTO(merger__free) struct merger merger = { .comparison = comparison };

	*comparison = (struct comparison){ .measure = queries[BEFORE]->measure,
					   .work = { work[BEFORE], work[AFTER] } };
	comparison->measure.name = string_pool__keep(&comparison->names, comparison->measure.name);
	call_tree__init(&comparison->calls);
	vector_resize(&comparison->call_totals, 1);
	vector_push(&comparison->call_names, "all");
	const int error = add_side(&merger, queries, BEFORE) ?: add_side(&merger, queries, AFTER);
	struct change *totals = comparison->call_totals.items;

	if (error)
		return error;
	for (size_t i = comparison->calls.nodes.count - 1; i > 0; i--)
		change__add(&totals[comparison->calls.nodes.items[i].parent], &totals[i]);
	comparison->total = totals[0];
	call_tree__finish(&comparison->calls, largest_first, comparison);
	vector_sort(&comparison->functions, compare_functions);
	return 0;
}

void comparison__free(struct comparison *comparison)
{
	vector_free(&comparison->functions);
	call_tree__free(&comparison->calls);
	vector_free(&comparison->call_names);
	vector_free(&comparison->call_totals);
	string_pool__free(&comparison->names);
}

double change__percent(const struct change *change)
{
	return change__delta(change) == 0 ? 0 : 100 * change__delta(change) / change->value[BEFORE];
}

double change__noise(const struct change *change)
{
	return 3 * sqrt(change->variance);
}

bool change__is_noise(const struct change *change)
{
	return fabs(change__delta(change)) <= change__noise(change);
}
