#include "view/threads.h"

#include <sys/wait.h>

#include "base/clock.h"
#include "query/words.h"
#include "view/branches.h"
#include "view/grid.h"

enum {
	MOST_RANKED = 5,
	/* What a command is assumed to have left, once the numbers have their columns. */
	NUMBERS_WIDTH = 46,
	WAIT_COLUMN_WIDTH = 9,
};

struct tree_view {
	const struct process_tree *tree;
	const struct query *query;
	const struct profile *profile;
	struct page *page;
	struct measure measure; /* It has a column unless it is CPU time. */
	bool has_wait[WAIT_KIND_COUNT];
	bool has_families;
	size_t label_width;
	struct grid grid;
	struct branches branches;
	struct buffer label;
};

static void tree_view__free(struct tree_view *view)
{
	grid__free(&view->grid);
	branches__free(&view->branches);
	buffer__free(&view->label);
}

/* Appends those that look like files with an extension, without folders or repeats. */
static void add_file_names(const argument_list *arguments, struct buffer *out)
{
	AUTO(table__free) struct table seen = { 0 };

	for (size_t i = 1; i < arguments->count; i++) {
		const char *name = path_base(arguments->items[i]);
		const uint64_t hash = hash_bytes(name, strlen(name));

		if (*arguments->items[i] == '-' || *name == '.' || !strchr(name, '.') ||
		    strchr(name, '=') || table__get(&seen, hash, 0))
			continue;
		table__put(&seen, hash, 0, true);
		buffer__format(out, " %s", name);
	}
}

/* A command too long for the page keeps its files' names, which tell one compile from another. */
static void add_command(struct tree_view *view, profile_ref ref)
{
	const struct profile_program *program = &view->profile->programs.items[ref];
	AUTO(buffer__free) struct buffer storage = { 0 };
	AUTO(buffer__free) struct buffer files = { 0 };
	AUTO_FREE char *whole = program_command_line(program);
	argument_list arguments = { 0 };

	program_arguments(program, &storage, &arguments);
	add_file_names(&arguments, &files);

	if (!arguments.count)
		buffer__add_string(&view->label, *program->exe ? program->exe : "[unknown]");
	else if (files.size &&
		 text_width(buffer__string(&view->label)) + text_width(whole) > view->label_width)
		buffer__format(&view->label, "%s %s%s", path_base(arguments.items[0]),
			       page__ellipsis(view->page), buffer__string(&files));
	else
		buffer__add_string(&view->label, whole);
	vector_free(&arguments);
}

static void add_process_label(struct tree_view *view, profile_ref ref)
{
	const struct profile_process *facts = &view->profile->processes.items[ref];
	const struct tree_process *process = &view->tree->processes.items[ref];
	const char *container = container_title(&view->profile->cgroups.items[process->cgroup]);
	const profile_ref program = process->programs.count ? *vector_last(&process->programs) : 0;

	buffer__format(&view->label, "%s ", id_text(facts->pid).text);
	if (container)
		buffer__format(&view->label, "(%s in %.24s) ", id_text(facts->inner_pid).text,
			       container);
	if (*view->profile->programs.items[program].exe)
		add_command(view, program);
	else
		buffer__format(&view->label, "[%s]",
			       view->profile->threads.items[process->threads.items[0].ref].comm);
}

static struct short_text status_text(const struct profile_process *process)
{
	const int status = process->exit_status;
	struct short_text result = { "" };

	if (process->end && status == UNKNOWN_STATUS)
		snprintf(result.text, sizeof(result.text), "?");
	else if (process->end && WIFSIGNALED(status) && sigabbrev_np(WTERMSIG(status)))
		snprintf(result.text, sizeof(result.text), "SIG%s", sigabbrev_np(WTERMSIG(status)));
	else if (process->end && WIFSIGNALED(status))
		snprintf(result.text, sizeof(result.text), "SIG%d", WTERMSIG(status));
	else if (process->end)
		snprintf(result.text, sizeof(result.text), "%d", WEXITSTATUS(status));
	return result;
}

/* Seconds into the profile, or the time of day; "-" for what came before it, or has not happened.
 */
static void add_moment(struct tree_view *view, uint64_t time)
{
	AUTO_FREE char *text =
		view->query->by_clock
			? string_copy(time_of_day_text(query__unix_ns(view->query, time), 3).text)
			: string_format("%.3f", (double)(time - view->profile->start) / SECOND);

	grid__add(&view->grid, time && time >= view->profile->start ? text : "-");
}

static void add_time(struct tree_view *view, uint64_t ns)
{
	grid__add(&view->grid, ns ? unit_cell(UNIT_NANOSECONDS, ns).text : "");
}

/* Ends a row that has its start and end. */
static void end_row(struct tree_view *view, const uint64_t ns[ACTIVITY_COUNT], uint64_t value,
		    uint64_t family_ns, const char *status, enum style style)
{
	add_time(view, ns[ACTIVITY_RUNNING]);
	for (unsigned kind = 0; kind < WAIT_KIND_COUNT; kind++)
		if (view->has_wait[kind])
			add_time(view, ns[kind]);
	if (view->has_families)
		add_time(view, family_ns);
	if (!view->measure.is_cpu)
		grid__add(&view->grid, value ? unit_cell(view->measure.unit, value).text : "");
	grid__add_styled(&view->grid, strcmp(status, "0") == 0 ? STYLE_PLAIN : STYLE_BAD, status);
	grid__add_styled(&view->grid, style, buffer__string(&view->label));
	view->label.size = 0;
}

static void add_exec_row(struct tree_view *view, profile_ref ref)
{
	const struct profile_program *program = &view->profile->programs.items[ref];

	add_moment(view, program->start);
	grid__add(&view->grid, "");
	if (program->from_exec)
		buffer__format(&view->label, "exec by thread %s: ",
			       id_text(program->exec_thread ? program->exec_tid : UNKNOWN_ID).text);
	else
		buffer__add_string(&view->label, "began as ");
	add_command(view, ref);
	end_row(view, (const uint64_t[ACTIVITY_COUNT]){ 0 }, 0, 0, "", STYLE_FAINT);
}

static void add_thread_row(struct tree_view *view, const struct tree_thread *thread)
{
	const struct profile_thread *facts = &view->profile->threads.items[thread->ref];

	add_moment(view, facts->start);
	add_moment(view, facts->end);
	buffer__format(&view->label, "thread %s %s", id_text(facts->tid).text, facts->comm);
	end_row(view, thread->activity_ns, thread->value, 0, "", STYLE_CHART);
}

/* A process that one thread turned into one program at its start needs only its own line. */
static bool has_plain_history(const struct tree_view *view, profile_ref ref)
{
	const struct tree_process *process = &view->tree->processes.items[ref];
	const struct profile_process *facts = &view->profile->processes.items[ref];
	size_t execs = 0;

	vector_for_each(each, &process->programs) {
		const struct profile_program *program = &view->profile->programs.items[*each];

		if (program->from_exec &&
		    (++execs > 1 || (program->exec_thread && program->exec_tid != facts->pid) ||
		     program->start > MAX(facts->start, view->profile->start) + 100 * MILLISECOND))
			return false;
	}
	return true;
}

static void add_process_rows(struct tree_view *view, profile_ref ref)
{
	const struct tree_process *process = &view->tree->processes.items[ref];
	const struct profile_process *facts = &view->profile->processes.items[ref];
	const bool lists_threads =
		process->threads.count > 1 ||
		view->profile->threads.items[process->threads.items[0].ref].tid != facts->pid;
	const size_t programs = has_plain_history(view, ref) ? 0 : process->programs.count;
	const size_t details = programs + (lists_threads ? process->threads.count : 0);

	add_moment(view, facts->start);
	add_moment(view, facts->end);
	branches__add(&view->branches, process->depth,
		      process->next_sibling ? BRANCH_MIDDLE : BRANCH_LAST, view->page,
		      &view->label);
	add_process_label(view, ref);
	end_row(view, process->activity_ns, process->value,
		process->has_family ? process->family_cpu_ns : 0, status_text(facts).text,
		STYLE_PLAIN);
	for (size_t i = 0; i < details; i++) {
		branches__add(&view->branches, process->depth + 1,
			      i + 1 < details || process->first_child ? BRANCH_MIDDLE : BRANCH_LAST,
			      view->page, &view->label);
		if (i < programs)
			add_exec_row(view, process->programs.items[i]);
		else
			add_thread_row(view, &process->threads.items[i - programs]);
	}
}

static void add_columns(struct tree_view *view)
{
	size_t used = NUMBERS_WIDTH;

	vector_for_each(ref, &view->tree->order) {
		const struct tree_process *process = &view->tree->processes.items[*ref];

		view->has_families |= process->has_family;
		for (unsigned kind = 0; kind < WAIT_KIND_COUNT; kind++)
			view->has_wait[kind] |= process->activity_ns[kind] > 0;
	}
	grid__add_column(&view->grid, COLUMN_NUMBER, "start s");
	grid__add_column(&view->grid, COLUMN_NUMBER, "end s");
	grid__add_column(&view->grid, COLUMN_NUMBER, "CPU ms");
	for (unsigned kind = 0; kind < WAIT_KIND_COUNT; kind++)
		if (view->has_wait[kind]) {
			grid__add_column(&view->grid, COLUMN_NUMBER, activity_key(kind));
			used += WAIT_COLUMN_WIDTH;
		}
	if (view->has_families)
		grid__add_column(&view->grid, COLUMN_NUMBER, "family");
	if (!view->measure.is_cpu) {
		grid__add_column(&view->grid, COLUMN_NUMBER, measure__column_title(&view->measure));
		used += WAIT_COLUMN_WIDTH;
	}
	grid__add_column(&view->grid, COLUMN_NUMBER, "exit");
	grid__add_column(&view->grid, COLUMN_TEXT, "process");
	view->label_width = view->page->limit - MIN(used, view->page->limit);
}

static int compare_by_own_cpu(const void *left, const void *right, void *all_processes)
{
	const struct tree_process *processes = all_processes;

	return COMPARE(processes[*(const profile_ref *)right].activity_ns[ACTIVITY_RUNNING],
		       processes[*(const profile_ref *)left].activity_ns[ACTIVITY_RUNNING])
		       ?: COMPARE(*(const profile_ref *)left, *(const profile_ref *)right);
}

static void print_busiest(struct tree_view *view)
{
	const struct process_tree *tree = view->tree;
	AUTO_FREE profile_ref *ranked = memory_new(tree->order.count, sizeof(*ranked));
	struct page *page = view->page;

	memcpy(ranked, tree->order.items, tree->order.count * sizeof(*ranked));
	qsort_r(ranked, tree->order.count, sizeof(*ranked), compare_by_own_cpu,
		tree->processes.items);
	page__end_line(page);
	page__line(page, STYLE_HEADING, "Most CPU time, of %s processes",
		   units_count(tree->order.count + tree->hidden_count).text);
	for (size_t i = 0; i < MOST_RANKED; i++, view->label.size = 0) {
		const uint64_t ns = tree->processes.items[ranked[i]].activity_ns[ACTIVITY_RUNNING];

		page__add(page, STYLE_PLAIN, "%9s  %5s  ", units_duration(ns).text,
			  units_share(ns, tree->processes.items[0].family_cpu_ns).text);
		view->label_width = page->limit - page->column;
		add_process_label(view, ranked[i]);
		page__add_fitted(page, STYLE_PLAIN, buffer__string(&view->label),
				 view->label_width);
		page__end_line(page);
	}
}

void threads_print(const struct process_tree *tree, const struct query *query, struct page *page)
{
	AUTO(tree_view__free)
	struct tree_view view = { .tree = tree,
				  .query = query,
				  .profile = query->profile,
				  .page = page,
				  .measure =
					  measure_of_event(query->profile, query->measure.event) };
	AUTO_FREE char *others = measure__mention_others(&view.measure, query->profile);

	add_columns(&view);
	vector_for_each(ref, &tree->order)
		add_process_rows(&view, *ref);
	grid__print(&view.grid, page);
	if (!view.measure.is_cpu)
		page__prose(page, STYLE_FAINT, "The column \"%s\" is of %s.",
			    measure__column_title(&view.measure), view.measure.name);
	if (others)
		page__prose(page, STYLE_FAINT, "%s", others);
	if (tree->hidden_count)
		page__line(page, STYLE_FAINT, "%s more; -n 0 shows all",
			   units_count(tree->hidden_count).text);
	if (tree->order.count > MOST_RANKED)
		print_busiest(&view);
}
