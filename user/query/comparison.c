#include "query/comparison.h"

#include <math.h>

#include "query/source_matches.h"
#include "query/words.h"

/* Of one run, in the measure's own unit. */
struct run_sum {
	double value, variance;
};

struct function_sums {
	struct run_sum self, total;
	const struct tally_cell *counted_by; /* The last that was added to its total. */
};

struct merger {
	struct comparison *comparison;
	const struct comparison_request *request;
	/* By name and whether it is the kernel's, or by source; from 1. */
	struct table function_numbers;
	struct source_matches sources;
	struct table builds[SIDE_COUNT];
	uint32_t runs_done[SIDE_COUNT];
	/* Of the run that is being added. */
	struct functions *functions;
	struct table shared_modules;
	VECTOR(uint32_t) numbers; /* By its own functions' ids. */
	VECTOR(struct function_sums) function_sums;
	VECTOR(struct run_sum) call_sums;
	struct frame_list frames;
};

static void merger__free(struct merger *merger)
{
	table__free(&merger->function_numbers);
	source_matches__free(&merger->sources);
	table__free(&merger->builds[BEFORE]);
	table__free(&merger->builds[AFTER]);
	table__free(&merger->shared_modules);
	vector_free(&merger->numbers);
	vector_free(&merger->function_sums);
	vector_free(&merger->call_sums);
	vector_free(&merger->frames);
}

static void run_sum__add(struct run_sum *sum, struct run_sum more)
{
	sum->value += more.value;
	sum->variance += more.variance;
}

static uint64_t key_of_build(const struct profile_module *module)
{
	return hash_bytes(module->build_id, strlen(module->build_id));
}

static void note_builds(struct merger *merger, const struct compared_run *run)
{
	vector_for_each(module, &run->query->profile->modules)
		if (*module->build_id)
			table__put(&merger->builds[run->side], key_of_build(module), 0, true);
}

/* Marks the paths of a run's modules that are the same build on the other side. */
static void find_shared_modules(struct merger *merger, const struct compared_run *run)
{
	table__free(&merger->shared_modules);
	vector_for_each(module, &run->query->profile->modules)
		if (table__get(&merger->builds[!run->side], key_of_build(module), 0))
			table__put(&merger->shared_modules, (uintptr_t)module->path, 0, true);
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

/* The place among the comparison's functions, from 1, of one of the present run's. */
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
				.short_module = string_pool__keep(names, function->short_module),
				.label = comparison->call_names.count });
		vector_push(&comparison->call_names, name);
		vector_resize(&merger->function_sums, comparison->functions.count);
		*number = comparison->functions.count;
	}
	return merger->numbers.items[id] = *number;
}

static void add_to_change(const struct comparison *comparison, enum side side, struct run_sum sum,
			  struct change *change)
{
	const double work = comparison->work[side],
		     all_work = work * (double)comparison->runs[side];

	change->value[side] += sum.value / all_work;
	change->variance += sum.variance / (all_work * all_work);
	change->squares += sum.value / work * sum.value / work;
}

static void add_cell(struct merger *merger, const struct tally_cell *cell, enum side side)
{
	struct comparison *comparison = merger->comparison;
	const struct run_sum amount = {
		.value = (double)cell->amount.value,
		/* Samples that stand for an unknown number are all chance. */
		.variance = comparison->measure.unit == UNIT_SAMPLES ? (double)cell->amount.samples
								     : cell->amount.variance,
	};
	struct compared_stack stack = { .side = side, .run = merger->runs_done[side] };

	functions__expand_activity(merger->functions, cell->stack, cell->activity, &merger->frames);
	const size_t self = tally_cell__self_frame(cell, merger->functions, &merger->frames);

	for (size_t i = merger->frames.count; i-- > 0;) {
		const uint32_t number = number_of(merger, merger->frames.items[i].function);
		struct function_sums *sums = &merger->function_sums.items[number - 1];

		if (i == self)
			run_sum__add(&sums->self, amount);
		if (sums->counted_by != cell)
			run_sum__add(&sums->total, amount);
		sums->counted_by = cell;
		if (merger->request->wants_calls)
			stack.leaf = call_tree__child(&comparison->calls, stack.leaf, number);
		if (i == self)
			stack.self = stack.leaf;
	}
	vector_resize(&merger->call_sums, comparison->calls.nodes.count);
	run_sum__add(&merger->call_sums.items[stack.leaf], amount);
	add_to_change(comparison, side, amount, &stack.change);
	if (merger->request->wants_calls)
		vector_push(&comparison->stacks, stack);
}

/* Moves the run's sums into the changes. */
static void end_run(struct merger *merger, enum side side)
{
	struct comparison *comparison = merger->comparison;
	const struct call_node *nodes = comparison->calls.nodes.items;

	for (size_t i = 0; i < comparison->functions.count; i++) {
		struct compared_function *function = &comparison->functions.items[i];
		struct function_sums *sums = &merger->function_sums.items[i];

		add_to_change(comparison, side, sums->self, &function->self);
		add_to_change(comparison, side, sums->total, &function->total);
		*sums = (struct function_sums){ 0 };
	}
	vector_resize(&merger->call_sums, comparison->calls.nodes.count);
	vector_resize(&comparison->call_totals, comparison->calls.nodes.count);
	for (size_t i = comparison->calls.nodes.count; i-- > 0;) {
		struct run_sum *sums = merger->call_sums.items;

		add_to_change(comparison, side, sums[i], &comparison->call_totals.items[i]);
		run_sum__add(&sums[nodes[i].parent], sums[i]);
		sums[i] = (struct run_sum){ 0 };
	}
}

static int add_run(struct merger *merger, const struct compared_run *run)
{
	AUTO(tally__free) struct tally tally = { .keys = TALLY_STACK };
	const int error = tally__add_query(&tally, run->query);

	merger->comparison->samples[run->side] += tally.total.samples;
	merger->functions = run->query->functions;
	merger->numbers.count = 0;
	source_matches__add_run(&merger->sources, run->query->profile, merger->functions);
	find_shared_modules(merger, run);
	vector_for_each(cell, &tally.cells)
		add_cell(merger, cell, run->side);
	end_run(merger, run->side);
	merger->runs_done[run->side]++;
	return error;
}

/* Student's t test, with the variance pooled, at a confidence of 99%. */
double comparison__spread_factor(const struct comparison *comparison)
{
	static const double t[] = { 63.66, 9.92, 5.84, 4.60, 4.03, 3.71, 3.50,
				    3.36,  3.25, 3.17, 3.11, 3.05, 3.01 };
	const uint64_t freedom = comparison->runs[BEFORE] + comparison->runs[AFTER] - SIDE_COUNT;
	const double shares =
		1 / (double)comparison->runs[BEFORE] + 1 / (double)comparison->runs[AFTER];

	return freedom ? t[MIN(freedom, ARRAY_SIZE(t)) - 1] * sqrt(shares / (double)freedom) : 0;
}

static void find_spread(const struct comparison *comparison, struct change *change)
{
	double deviations = change->squares;

	for (enum side side = BEFORE; side < SIDE_COUNT; side++)
		deviations -=
			(double)comparison->runs[side] * change->value[side] * change->value[side];
	change->spread = comparison__spread_factor(comparison) * sqrt(MAX(deviations, 0));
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

int comparison__build(struct comparison *comparison, const struct comparison_request *request)
{
	AUTO(merger__free) struct merger merger = { .comparison = comparison, .request = request };
	int error = 0;

	*comparison =
		(struct comparison){ .measure = request->runs->query->measure,
				     .work = { request->work[BEFORE], request->work[AFTER] } };
	comparison->measure.name = string_pool__keep(&comparison->names, comparison->measure.name);
	call_tree__init(&comparison->calls);
	vector_push(&comparison->call_names, "all");
	for (size_t i = 0; i < request->run_count; i++) {
		comparison->runs[request->runs[i].side]++;
		note_builds(&merger, &request->runs[i]);
	}
	for (size_t i = 0; !error && i < request->run_count; i++)
		error = add_run(&merger, &request->runs[i]);
	if (error)
		return error;
	vector_for_each(total, &comparison->call_totals)
		find_spread(comparison, total);
	vector_for_each(function, &comparison->functions) {
		find_spread(comparison, &function->self);
		find_spread(comparison, &function->total);
	}
	comparison->total = *comparison->call_totals.items;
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
	vector_free(&comparison->stacks);
	string_pool__free(&comparison->names);
}

double change__percent(const struct change *change)
{
	return change__delta(change) == 0 ? 0 : 100 * change__delta(change) / change->value[BEFORE];
}

double change__sampling_noise(const struct change *change)
{
	return 3 * sqrt(change->variance);
}

double change__noise(const struct change *change)
{
	return MAX(change__sampling_noise(change), change->spread);
}

bool change__is_noise(const struct change *change)
{
	return fabs(change__delta(change)) <= change__noise(change);
}
