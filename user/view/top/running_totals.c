#include "view/top/running_totals.h"

#include "query/holdings.h"
#include "query/words.h"

enum {
	MOST_ROWS = 10000,	 /* On each board. */
	MOST_EXITED_ROWS = 1000, /* Among those. */
	MOST_NAME_BYTES = 400,
	KEY_OF_THE_REST = 1,
};

typedef VECTOR(struct board_row *) row_list;

static uint64_t key_of_words(uint64_t first, uint64_t second)
{
	return hash_bytes((const uint64_t[]){ first, second }, 2 * sizeof(uint64_t));
}

static uint64_t key_of_text(const char *text)
{
	return hash_bytes(text, strlen(text));
}

static struct board_row *row_for(struct running_totals *totals, enum board board, uint64_t callee,
				 uint64_t key)
{
	struct board_row *row = table__get_pointer(&totals->rows, callee + board, key);

	if (!row) {
		row = NEW(struct board_row);
		*row = (struct board_row){ .board = board, .callee = callee, .key = key };
		table__put_pointer(&totals->rows, callee + board, key, row);
	}
	return row;
}

static void set_text(char **field, const char *text)
{
	if (*field && strncmp(*field, text, MOST_NAME_BYTES) == 0)
		return;
	free(*field);
	*field = string_copy_n(text, strnlen(text, MOST_NAME_BYTES));
}

static struct board_row *named(struct board_row *row, const char *name, const char *detail)
{
	if (!row->name) {
		set_text(&row->name, name);
		set_text(&row->detail, detail);
	}
	return row;
}

static struct board_row *thread_row(struct running_totals *totals,
				    const struct profile_thread *thread)
{
	return named(row_for(totals, BOARD_THREADS, 0, key_of_words(thread->tid, thread->start)),
		     thread->comm, "");
}

static struct board_row *process_row(struct running_totals *totals,
				     const struct profile_process *process)
{
	return named(
		row_for(totals, BOARD_PROCESSES, 0, key_of_words(process->pid, process->start)), "",
		"");
}

static struct board_row *container_row(struct running_totals *totals,
				       const struct profile_cgroup *cgroup)
{
	AUTO(buffer__free) struct buffer label = { 0 };

	container_add_label(cgroup, &label);
	return named(row_for(totals, BOARD_CONTAINERS, 0, key_of_text(buffer__string(&label))),
		     buffer__string(&label), cgroup->image);
}

/* One call of running_totals__add, with the rows of the ids that it has met. */
struct addition {
	struct running_totals *totals;
	const struct query *query;
	enum span span;
	row_list functions, containers;
	struct frame_list frames;
};

static void add_value(const struct addition *addition, uint64_t values[SPAN_COUNT],
		      const struct tally_cell *cell)
{
	values[addition->span] += cell->amount.value;
	if (addition->span == SPAN_RECENT)
		values[SPAN_OPEN] += cell->amount.value;
}

static void add_own_value(const struct addition *addition, struct board_row *row,
			  const struct tally_cell *cell)
{
	add_value(addition, row->self, cell);
	add_value(addition, row->total, cell);
}

static struct board_row *function_row(struct addition *addition, uint32_t id)
{
	const struct function *function = functions__get(addition->query->functions, id);

	if (id >= addition->functions.count)
		vector_resize(&addition->functions, functions__limit(addition->query->functions));
	if (!addition->functions.items[id])
		addition->functions.items[id] =
			named(row_for(addition->totals, BOARD_FUNCTIONS, 0,
				      key_of_words(key_of_text(function->bare_name),
						   key_of_text(function->module))),
			      function->bare_name, function->short_module);
	return addition->functions.items[id];
}

/* A function that recurses is credited once, and so is the caller of its innermost call. */
static void add_stack(struct addition *addition, const struct tally_cell *cell)
{
	struct running_totals *totals = addition->totals;
	const struct frame_list *frames = &addition->frames;
	const uint64_t stack = ++totals->stacks_added;

	const bool hides_allocator =
		totals->measure.unit == UNIT_BYTES && !addition->query->keeps_allocators;

	functions__expand(addition->query->functions,
			  hides_allocator ? allocating_stack(addition->query->profile, cell->stack)
					  : cell->stack,
			  &addition->frames);
	const size_t self = tally_cell__self_frame(cell, addition->query->functions, frames);

	add_value(addition, function_row(addition, frames->items[self].function)->self, cell);
	for (size_t i = 0; i < frames->count; i++) {
		struct board_row *row = function_row(addition, frames->items[i].function);

		if (row->counted_in == stack)
			continue;
		row->counted_in = stack;
		add_value(addition, row->total, cell);
		if (i + 1 == frames->count)
			break;
		const struct board_row *caller =
			function_row(addition, frames->items[i + 1].function);

		add_own_value(addition,
			      named(row_for(totals, BOARD_CALLERS, row->key, caller->key),
				    caller->name, caller->detail),
			      cell);
	}
}

void running_totals__add(struct running_totals *totals, const struct query *query,
			 const struct tally *tally, const struct wait_sites *waits, enum span span)
{
	const struct profile *profile = query->profile;
	struct addition addition = { .totals = totals, .query = query, .span = span };

	vector_resize(&addition.containers, profile->cgroups.count);
	vector_for_each(cell, &tally->cells) {
		if (cell->event != totals->measure.event)
			continue;
		if (wait_sites__is_idle(waits, cell->stack, cell->activity)) {
			add_value(&addition, totals->idle, cell);
			continue;
		}
		const struct profile_context *context = &profile->contexts.items[cell->context];
		const struct profile_thread *thread = &profile->threads.items[context->thread];
		struct board_row **container = &addition.containers.items[context->cgroup];

		*container =
			*container
				?: container_row(totals, &profile->cgroups.items[context->cgroup]);
		add_value(&addition, totals->whole, cell);
		add_own_value(&addition, thread_row(totals, thread), cell);
		add_own_value(&addition,
			      process_row(totals, &profile->processes.items[thread->process]),
			      cell);
		add_own_value(&addition, *container, cell);
		add_stack(&addition, cell);
	}
	vector_free(&addition.functions);
	vector_free(&addition.containers);
	vector_free(&addition.frames);
}

static void note_life(struct board_row *row, int32_t id, uint64_t end)
{
	row->id = id;
	row->life = end || row->life == LIFE_EXITED ? LIFE_EXITED : LIFE_ALIVE;
}

void running_totals__call_roll(struct running_totals *totals, const struct query *query)
{
	const struct profile *profile = query->profile;
	AUTO_FREE profile_ref *latest = memory_new(profile->processes.count, sizeof(*latest));

	for (profile_ref ref = 1; ref < profile->programs.count; ref++) {
		const struct profile_program *program = &profile->programs.items[ref];

		if (program->start >= profile->programs.items[latest[program->process]].start)
			latest[program->process] = ref;
	}
	for (profile_ref ref = 1; ref < profile->threads.count; ref++) {
		const struct profile_thread *thread = &profile->threads.items[ref];
		const struct profile_process *process = &profile->processes.items[thread->process];
		const struct profile_program *program =
			&profile->programs.items[latest[thread->process]];

		if (!thread->process)
			continue;
		struct board_row *row = thread_row(totals, thread),
				 *owner = process_row(totals, process);
		AUTO_FREE char *command = program_command_line(program);

		note_life(owner, process->pid, process->end);
		set_text(&owner->name, *program->exe ? path_base(program->exe) : thread->comm);
		set_text(&owner->detail, command);
		AUTO_FREE char *detail =
			string_format("%s %s", id_text(process->pid).text, owner->name);

		note_life(row, thread->tid, thread->end);
		set_text(&row->name, thread->comm);
		set_text(&row->detail, detail);
	}
}

void running_totals__clear(struct running_totals *totals, enum span span)
{
	totals->whole[span] = totals->idle[span] = 0;
	table_for_each(entry, &totals->rows) {
		struct board_row *row = table_entry__pointer(entry);

		row->self[span] = row->total[span] = 0;
	}
}

static void board_row__free(struct board_row *row)
{
	free(row->name);
	free(row->detail);
	free(row);
}

/* Ties must not go by the order in the table, or the rows that are kept would crowd one end. */
static int compare_worth(const void *left_row, const void *right_row)
{
	const struct board_row *left = *(struct board_row *const *)left_row,
			       *right = *(struct board_row *const *)right_row;

	return COMPARE(right->life == LIFE_ALIVE, left->life == LIFE_ALIVE)
		       ?: COMPARE(so_far(right->total), so_far(left->total)) ?: COMPARE(left->key, right->key);
}

static void merge_into_rest(struct running_totals *totals, const struct board_row *row)
{
	if (row->board == BOARD_CALLERS || !so_far(row->total))
		return;
	struct board_row *rest =
		named(row_for(totals, row->board, 0, KEY_OF_THE_REST), "[smaller ones]", "");

	for (enum span span = 0; span < SPAN_COUNT; span++)
		rest->total[span] = rest->self[span] += row->self[span];
}

void running_totals__prune(struct running_totals *totals)
{
	size_t kept[BOARD_COUNT] = { 0 }, exited[BOARD_COUNT] = { 0 };
	row_list rows = { 0 };

	table_for_each(entry, &totals->rows)
		if (entry->key2 != KEY_OF_THE_REST)
			vector_push(&rows, table_entry__pointer(entry));
	vector_sort(&rows, compare_worth);
	vector_for_each(each, &rows) {
		struct board_row *row = *each;

		if ((so_far(row->total) || row->life != LIFE_NONE) &&
		    (row->life != LIFE_EXITED || exited[row->board]++ < MOST_EXITED_ROWS) &&
		    kept[row->board]++ < MOST_ROWS)
			continue;
		merge_into_rest(totals, row);
		table__remove(&totals->rows, row->callee + row->board, row->key);
		board_row__free(row);
	}
	vector_free(&rows);
}

struct running_totals running_totals__copy(const struct running_totals *totals)
{
	struct running_totals copy = *totals;

	copy.rows = (struct table){ 0 };
	table_for_each(entry, &totals->rows) {
		const struct board_row *original = table_entry__pointer(entry);
		struct board_row *row =
			row_for(&copy, original->board, original->callee, original->key);

		*row = *original;
		row->name = string_copy(original->name);
		row->detail = string_copy(original->detail);
	}
	return copy;
}

void running_totals__free(struct running_totals *totals)
{
	table_for_each(entry, &totals->rows)
		board_row__free(table_entry__pointer(entry));
	table__free(&totals->rows);
}
