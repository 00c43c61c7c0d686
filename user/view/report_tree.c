/* `report --tree`, `--callers` and `--callees`. */
#include "query/words.h"
#include "view/branches.h"
#include "view/json_parts.h"
#include "view/report_parts.h"

enum {
	LEAST_ROWS = 40,
	MOST_ROWS = 300,
	NOTABLE_SHARE = 50,
};

struct pruned_tree {
	struct call_tree tree;
	bool *shown;
	size_t hidden_count;
};

static void pruned_tree__free(struct pruned_tree *pruned)
{
	call_tree__free(&pruned->tree);
	free(pruned->shown);
}

/* Among equals a parent comes first, so the largest nodes always form a tree. */
static int compare_largest_first(const void *left_id, const void *right_id, void *nodes)
{
	const uint32_t left = *(const uint32_t *)left_id, right = *(const uint32_t *)right_id;
	const struct call_node *all = nodes;

	return COMPARE(all[right].total.value, all[left].total.value) ?: COMPARE(left, right);
}

/* Deep stacks need many rows before they show their first fork. */
static size_t usual_rows(const struct call_tree *tree)
{
	size_t notable = 0;

	for (size_t i = 1; i < tree->nodes.count; i++)
		notable += tree->nodes.items[i].total.value >=
			   tree->nodes.items[0].total.value / NOTABLE_SHARE;
	return MIN(MAX(notable, LEAST_ROWS), MOST_ROWS);
}

static struct pruned_tree pruned_tree_of(const struct report *report, size_t rows)
{
	const enum report_view view = report->options->view;
	struct pruned_tree pruned = { 0 };

	if (view == VIEW_TREE)
		call_tree__build(&pruned.tree, report->query, &report->stacks);
	else
		call_tree__build_around(&pruned.tree, report->query, &report->stacks,
					report->function,
					view == VIEW_CALLERS ? TOWARDS_CALLERS : TOWARDS_CALLEES);
	const size_t count = pruned.tree.nodes.count - 1;
	AUTO_FREE uint32_t *order = memory_new(count + 1, sizeof(*order));

	for (size_t i = 0; i < count; i++)
		order[i] = i + 1;
	qsort_r(order, count, sizeof(*order), compare_largest_first, pruned.tree.nodes.items);
	rows = rows ?: usual_rows(&pruned.tree);
	pruned.shown = memory_new(count + 1, sizeof(bool));
	for (size_t i = 0; i < MIN(rows, count); i++)
		pruned.shown[order[i]] = true;
	pruned.hidden_count = count - MIN(rows, count);
	return pruned;
}

static uint32_t shown_from(const struct pruned_tree *pruned, uint32_t sibling)
{
	while (sibling && !pruned->shown[sibling])
		sibling = pruned->tree.nodes.items[sibling].next_sibling;
	return sibling;
}

static uint32_t next_shown(const struct pruned_tree *pruned, uint32_t node)
{
	do
		node = call_tree__next(&pruned->tree, node, !node || pruned->shown[node]);
	while (node && !pruned->shown[node]);
	return node;
}

/* An only child is not indented, or a deep stack would run off the page. */
static enum branch branch_of(const struct pruned_tree *pruned, uint32_t id)
{
	const struct call_node *node = &pruned->tree.nodes.items[id];

	if (shown_from(pruned, node->next_sibling))
		return BRANCH_MIDDLE;
	return shown_from(pruned, pruned->tree.nodes.items[node->parent].first_child) == id
		       ? BRANCH_NONE
		       : BRANCH_LAST;
}

static void print_node(const struct report *report, const struct call_node *node,
		       const char *indent, struct page *page)
{
	const struct function *function = functions__get(report->query->functions, node->label);
	const uint64_t whole = report->stacks.total.value;
	const bool has_self = node->self.value && report->options->view != VIEW_CALLERS;

	page__add(page, STYLE_PLAIN, "%5s  %5s  ", units_share(node->total.value, whole).text,
		  has_self ? units_share(node->self.value, whole).text : "");
	add_amount(report, node->total, page);
	page__add(page, STYLE_FAINT, "  %s", indent);
	page__add_fitted(page, function__is_marker(function) ? STYLE_NOTICE : STYLE_PLAIN,
			 function->bare_name, page->limit - page->column);
	if (function->kind == FUNCTION_NAMED &&
	    (function->kernel || function->language || node->depth == 1) &&
	    page->column + 2 + text_width(function->short_module) <= page->limit)
		page__add(page, STYLE_FAINT, "  %s", function->short_module);
	page__end_line(page);
}

int tree_print(const struct report *report, struct page *page)
{
	const bool upwards = report->options->view == VIEW_CALLERS;
	AUTO(pruned_tree__free)
	struct pruned_tree pruned = pruned_tree_of(report, report->options->rows);
	AUTO_FREE size_t *levels = memory_new(pruned.tree.nodes.count, sizeof(*levels));
	AUTO(branches__free) struct branches branches = { 0 };
	AUTO(buffer__free) struct buffer indent = { 0 };

	page__add(page, STYLE_HEADING, "total  %5s  ", upwards ? "" : "self");
	add_amount_titles(report, page);
	page__line(page, STYLE_HEADING, "  function, then %s",
		   upwards ? "its callers" : "what it calls");
	for (uint32_t id = 0; (id = next_shown(&pruned, id)) && !ferror(page->out);) {
		const struct call_node *node = &pruned.tree.nodes.items[id];
		const enum branch branch = branch_of(&pruned, id);

		levels[id] = levels[node->parent] + (branch != BRANCH_NONE);
		indent.size = 0;
		branches__add(&branches, levels[id], branch, page, &indent);
		print_node(report, node, buffer__string(&indent), page);
	}
	if (pruned.hidden_count)
		page__line(page, STYLE_FAINT, "%s smaller calls; -n 0 shows all",
			   units_count(pruned.hidden_count).text);
	return 0;
}

int tree_add_json(const struct report *report, struct json *json)
{
	AUTO(pruned_tree__free)
	struct pruned_tree pruned = pruned_tree_of(report, report->options->rows ?: ALL_ROWS);

	json__begin_array(json, "nodes");
	for (uint32_t id = 0; (id = next_shown(&pruned, id));) {
		const struct call_node *node = &pruned.tree.nodes.items[id];

		json__begin_object(json, NULL);
		json__count(json, "depth", node->depth - 1);
		json__function(json, functions__get(report->query->functions, node->label));
		json__self_and_total(json, report->query->measure.unit, node->self, node->total);
		json__end_object(json);
	}
	json__end_array(json);
	return 0;
}
