/* The page of a comparison. It has stacks with an amount for each side, and no samples. */
#include "export/export.h"
#include "export/html_page.h"

/* The comparison's stacks, each once for all runs. */
struct merged_stacks {
	VECTOR(struct stack_nodes) nodes;
	struct change *changes;	  /* As many as the nodes. */
	VECTOR(uint32_t) numbers; /* Of each of the comparison's. */
};

static void merged_stacks__free(struct merged_stacks *merged)
{
	vector_free(&merged->nodes);
	free(merged->changes);
	vector_free(&merged->numbers);
}

static void merge_stacks(const struct comparison *comparison, struct merged_stacks *merged)
{
	AUTO(table__free) struct table numbers = { 0 };

	merged->changes = memory_new(comparison->stacks.count + 1, sizeof(*merged->changes));
	vector_for_each(stack, &comparison->stacks) {
		uint64_t *number = table__slot(&numbers, stack->leaf, stack->self);

		if (!*number) {
			vector_push(&merged->nodes,
				    (struct stack_nodes){ stack->leaf, stack->self });
			*number = merged->nodes.count;
		}
		struct change *change = &merged->changes[*number - 1];

		change->value[stack->side] += stack->change.value[stack->side];
		change->variance += stack->change.variance;
		vector_push(&merged->numbers, *number - 1);
	}
}

static void add_real(struct buffer *column, double real)
{
	uint64_t bits;

	memcpy(&bits, &real, sizeof(bits));
	buffer__add_number(column, bits, sizeof(bits));
}

/* A run's distance from its side's mean, scaled so that the root of the sum of all runs' squares is
 * the spread. Unlike spreads, these add up over any stacks. */
static void add_residuals(const struct comparison *comparison, const struct merged_stacks *merged,
			  enum side side, uint32_t run, struct html_page *page)
{
	AUTO_FREE char *name = string_format("residual%u_%u", side, run);
	AUTO_FREE double *values = memory_new(merged->nodes.count + 1, sizeof(*values));
	struct buffer *column = html_page__column(page, "stacks", name);
	const double factor = comparison__spread_factor(comparison);

	vector_for_each(number, &merged->numbers) {
		const struct compared_stack *stack =
			&comparison->stacks.items[number - merged->numbers.items];

		if (stack->side == side && stack->run == run)
			values[*number] +=
				stack->change.value[side] * (double)comparison->runs[side];
	}
	for (size_t i = 0; i < merged->nodes.count; i++)
		add_real(column, factor * (values[i] - merged->changes[i].value[side]));
}

static void add_stacks(const struct comparison *comparison, struct html_page *page)
{
	struct buffer *before = html_page__column(page, "stacks", "before"),
		      *after = html_page__column(page, "stacks", "after"),
		      *variance = html_page__column(page, "stacks", "variance");
	AUTO(merged_stacks__free) struct merged_stacks merged = { 0 };

	merge_stacks(comparison, &merged);
	for (size_t i = 0; i < merged.nodes.count; i++) {
		const struct change *change = &merged.changes[i];

		add_real(before, change->value[BEFORE]);
		add_real(after, change->value[AFTER]);
		add_real(variance, change->variance);
	}
	for (enum side side = BEFORE; side < SIDE_COUNT; side++)
		for (uint32_t run = 0; comparison->runs[side] > 1 && run < comparison->runs[side];
		     run++)
			add_residuals(comparison, &merged, side, run, page);
	html_page__add_tree(page, "usual.calls", &comparison->calls, merged.nodes.items,
			    merged.nodes.count);
}

static void add_functions(const struct comparison *comparison, struct html_page *page)
{
	AUTO(string_pool__free) struct string_pool strings = { 0 };
	AUTO_FREE struct flame_label *labels =
		memory_new(comparison->call_names.count, sizeof(*labels));

	labels->kind = FLAME_PROGRAM;
	vector_for_each(function, &comparison->functions) {
		labels[function->label].module = function->module;
		labels[function->label].short_module = function->short_module;
	}
	json__begin_array(&page->json, "framings");
	json__begin_object(&page->json, NULL);
	json__string(&page->json, "name", "usual");
	json__begin_array(&page->json, "functions");
	for (size_t label = 0; label < comparison->call_names.count; label++) {
		labels[label].name = comparison->call_names.items[label];
		html_page__add_function(page, &labels[label], NULL, &strings);
	}
	json__end_array(&page->json);
	html_page__add_strings(page, "strings", &strings);
	json__end_object(&page->json);
	json__end_array(&page->json);
}

void export_diff_html(const struct comparison *comparison, const char *const names[SIDE_COUNT],
		      FILE *out)
{
	const bool scaled = comparison->work[BEFORE] != 1 || comparison->work[AFTER] != 1;
	AUTO_FREE char *title = string_format("%s → %s", names[BEFORE], names[AFTER]);
	AUTO_FREE char *measure =
		string_format("%s%s", measure__title(&comparison->measure),
			      scaled				   ? " per unit of work"
			      : comparison__has_spread(comparison) ? " in an average run"
								   : "");
	AUTO(html_page__free) struct html_page page;

	html_page__init(&page);
	json__string(&page.json, "title", title);
	json__begin_object(&page.json, "comparison");
	html_page__add_unit(&page, measure, comparison->measure.unit);
	json__end_object(&page.json);
	add_stacks(comparison, &page);
	add_functions(comparison, &page);
	html_page__write(&page, out);
}
