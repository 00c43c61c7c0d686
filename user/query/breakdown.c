#include "query/breakdown.h"

#include <inttypes.h>

#include "query/process_label.h"
#include "query/words.h"

const char *dimension_key(enum dimension dimension)
{
	static const char *const keys[DIMENSION_COUNT] = {
		"exe",	"process", "thread",   "comm", "container", "cgroup",
		"wait", "module",  "function", "file", "line",	    "language",
	};

	return keys[dimension];
}

bool dimensions__have(const struct dimensions *dimensions, enum dimension dimension)
{
	for (size_t i = 0; i < dimensions->count; i++)
		if (dimensions->items[i] == dimension)
			return true;
	return false;
}

bool dimensions__have_code(const struct dimensions *dimensions)
{
	for (size_t i = 0; i < dimensions->count; i++)
		if (dimensions->items[i] >= BY_MODULE)
			return true;
	return false;
}

bool dimensions__have_owner(const struct dimensions *dimensions)
{
	for (size_t i = 0; i < dimensions->count; i++)
		if (dimensions->items[i] < BY_WAIT)
			return true;
	return false;
}

struct regrouping {
	struct breakdown *breakdown;
	const struct query *query;
	const struct dimensions *dimensions;
	struct tally merged; /* With one context for each group, so that a stack is walked once. */
	struct table group_ids, code_ids, row_numbers;
	bool by_wait;
	/* By row: the last cell added to its total. */
	VECTOR(const struct tally_cell *) counted_by;
};

static void regrouping__free(struct regrouping *regrouping)
{
	tally__free(&regrouping->merged);
	table__free(&regrouping->group_ids);
	table__free(&regrouping->code_ids);
	table__free(&regrouping->row_numbers);
	vector_free(&regrouping->counted_by);
}

/* Strings are interned, so their addresses tell them apart. */
static uint64_t key_of(const struct profile *profile, const struct profile_context *context,
		       enum dimension dimension)
{
	const struct profile_cgroup *cgroup = &profile->cgroups.items[context->cgroup];

	switch (dimension) {
	case BY_EXE:
		return (uintptr_t)profile->programs.items[context->program].exe;
	case BY_PROCESS:
		return profile->threads.items[context->thread].process
			       ?: ~(uint64_t)(uint32_t)context->pid;
	case BY_THREAD:
		return context->thread ?: ~(uint64_t)(uint32_t)context->tid;
	case BY_COMM:
		return (uintptr_t)context->comm;
	case BY_CONTAINER:
		return (uintptr_t)(*cgroup->container_id ? cgroup->container_id : cgroup->unit);
	case BY_CGROUP:
		return (uintptr_t)cgroup->path;
	default:
		return 0;
	}
}

static uint32_t group_of(struct regrouping *regrouping, uint32_t context)
{
	const struct profile *profile = regrouping->query->profile;
	uint32_t group = 0;

	for (size_t i = 0; i < regrouping->dimensions->count; i++) {
		uint64_t *id = table__slot(&regrouping->group_ids, group,
					   key_of(profile, &profile->contexts.items[context],
						  regrouping->dimensions->items[i]));

		*id = *id ?: regrouping->group_ids.count;
		group = *id;
	}
	return group;
}

static void merge_groups(struct regrouping *regrouping, const struct tally *tally)
{
	const size_t context_count = regrouping->query->profile->contexts.count;
	uint32_t *groups = memory_new(context_count, sizeof(*groups));
	AUTO_FREE uint64_t *context_values = memory_new(context_count, sizeof(*context_values));

	regrouping->breakdown->groups = groups;
	vector_for_each(cell, &tally->cells) {
		context_values[cell->context] += cell->amount.value;
		groups[cell->context] =
			groups[cell->context] ?: group_of(regrouping, cell->context);
	}
	AUTO_FREE uint32_t *busiest = memory_new(regrouping->group_ids.count + 1, sizeof(*busiest));

	for (uint32_t context = 0; context < context_count; context++) {
		uint32_t *known = &busiest[groups[context]];

		if (groups[*known] != groups[context] ||
		    context_values[context] > context_values[*known])
			*known = context;
	}
	regrouping->merged.keys =
		dimensions__have_code(regrouping->dimensions) ? TALLY_BOTH : TALLY_CONTEXT;
	vector_for_each(cell, &tally->cells)
		tally__add_cell(&regrouping->merged,
				(struct tally_cell){ busiest[groups[cell->context]], cell->stack,
						     cell->event, cell->activity, cell->amount });
}

/* Adds to the total of the row for that code, once for a cell. The row is valid until the next
 * call. */
static struct breakdown_row *add_to_row(struct regrouping *regrouping,
					const struct tally_cell *cell, uint64_t code,
					const struct function_frame *frame)
{
	const uint32_t group = regrouping->breakdown->groups[cell->context];
	uint64_t *number = table__slot(&regrouping->row_numbers,
				       (uint64_t)group * ACTIVITY_COUNT +
					       (regrouping->by_wait ? cell->activity : 0),
				       code);

	if (!*number) {
		vector_push(&regrouping->breakdown->rows,
			    (struct breakdown_row){ .group = group,
						    .context = cell->context,
						    .function = frame->function,
						    .line = frame->line,
						    .file = frame->file,
						    .activity = cell->activity });
		vector_push(&regrouping->counted_by, NULL);
		*number = regrouping->counted_by.count;
	}
	struct breakdown_row *row = &regrouping->breakdown->rows.items[*number - 1];

	if (regrouping->counted_by.items[*number - 1] != cell)
		amount__add(&row->total, cell->amount);
	regrouping->counted_by.items[*number - 1] = cell;
	return row;
}

static void add_as_self(struct breakdown_row *row, const struct tally_cell *cell)
{
	amount__add(&row->self, cell->amount);
	row->self_by_activity[cell->activity] += cell->amount.value;
}

static const char *language_title(const struct function *function)
{
	if (function__is_marker(function))
		return "[unknown]";
	return function->language ?: function->kernel ? "kernel" : "native";
}

static uint64_t join_codes(struct regrouping *regrouping, uint64_t code, uint64_t more)
{
	uint64_t *id = table__slot(&regrouping->code_ids, code, more);

	return *id = *id ?: regrouping->code_ids.count;
}

static uint64_t code_in(struct regrouping *regrouping, const struct function_frame *frame,
			enum dimension dimension)
{
	const struct function *function =
		functions__get(regrouping->query->functions, frame->function);

	switch (dimension) {
	case BY_MODULE:
		return (uintptr_t)function->module;
	case BY_FILE:
		return (uintptr_t)(*frame->file ? frame->file : function->module);
	case BY_LINE:
		return join_codes(regrouping, (uint64_t)frame->function << 32 | frame->line,
				  *frame->file ? (uintptr_t)frame->file : 0);
	case BY_LANGUAGE:
		return hash_bytes(language_title(function), strlen(language_title(function)));
	default:
		return frame->function;
	}
}

/* Equal for the frames that agree in every dimension. */
static uint64_t code_of(struct regrouping *regrouping, const struct function_frame *frame)
{
	const struct dimensions *dimensions = regrouping->dimensions;
	uint64_t code = 0;

	if (dimensions->count == 1)
		return code_in(regrouping, frame, dimensions->items[0]);
	for (size_t i = 0; i < dimensions->count; i++)
		if (dimensions->items[i] >= BY_MODULE)
			code = join_codes(regrouping, code,
					  code_in(regrouping, frame, dimensions->items[i]));
	return code;
}

static void add_by_code(struct regrouping *regrouping, const struct tally *tally)
{
	struct functions *functions = regrouping->query->functions;
	const bool by_function = dimensions__have(regrouping->dimensions, BY_FUNCTION);
	struct frame_list frames = { 0 };

	vector_for_each(cell, &tally->cells) {
		functions__expand(functions, cell->stack, &frames);
		const size_t self = tally_cell__self_frame(cell, functions, &frames),
			     user = functions__first_user_frame(functions, &frames);

		for (size_t i = 0; i < frames.count; i++) {
			const struct function_frame *frame = &frames.items[i];

			if (!by_function && !frame->location && i != self)
				continue;
			struct breakdown_row *row =
				add_to_row(regrouping, cell, code_of(regrouping, frame), frame);

			if (i == self)
				add_as_self(row, cell);
			if (i == user)
				row->with_kernel += cell->amount.value;
		}
	}
	vector_free(&frames);
}

static int compare_rows(const void *left_row, const void *right_row)
{
	const struct breakdown_row *left = left_row, *right = right_row;

	return COMPARE(right->self.value, left->self.value) ?: COMPARE(right->total.value, left->total.value)
		?: COMPARE(left->context, right->context) ?: COMPARE(left->function, right->function) ?: COMPARE(left->line, right->line) ?: COMPARE(left->activity, right->activity);
}

void breakdown__build(struct breakdown *breakdown, const struct query *query,
		      const struct tally *tally, const struct dimensions *dimensions)
{
	AUTO(regrouping__free)
	struct regrouping regrouping = { .breakdown = breakdown,
					 .query = query,
					 .dimensions = dimensions,
					 .by_wait = dimensions__have(dimensions, BY_WAIT) };

	*breakdown = (struct breakdown){ 0 };
	merge_groups(&regrouping, tally);
	if (dimensions__have_code(dimensions))
		add_by_code(&regrouping, &regrouping.merged);
	else
		vector_for_each(cell, &regrouping.merged.cells)
			add_as_self(add_to_row(&regrouping, cell, 0,
					       &(struct function_frame){ .file = "" }),
				    cell);
	vector_sort(&breakdown->rows, compare_rows);
}

static int compare_totals(const void *left, const void *right)
{
	return COMPARE(((const struct breakdown_row *)right)->total.value,
		       ((const struct breakdown_row *)left)->total.value)
		       ?: compare_rows(left, right);
}

void breakdown__sort_by_total(struct breakdown *breakdown)
{
	vector_sort(&breakdown->rows, compare_totals);
}

static int compare_with_kernel(const void *left, const void *right)
{
	return COMPARE(((const struct breakdown_row *)right)->with_kernel,
		       ((const struct breakdown_row *)left)->with_kernel)
		       ?: compare_rows(left, right);
}

void breakdown__sort_by_self_with_kernel(struct breakdown *breakdown)
{
	vector_sort(&breakdown->rows, compare_with_kernel);
}

void breakdown__free(struct breakdown *breakdown)
{
	free(TAKE(breakdown->groups));
	vector_free(&breakdown->rows);
}

static void add_place_label(const struct breakdown_row *row, const struct function *function,
			    bool has_line, struct buffer *label)
{
	if (*row->file && has_line)
		buffer__format(label, "%s:%" PRIu32,
			       function->language ? function->short_module : path_base(row->file),
			       row->line);
	else if (*row->file)
		buffer__add_string(label, row->file);
	else if (*function->module)
		buffer__format(label, "%s (no source)", function->short_module);
	else
		buffer__add_string(label, "(no source)");
}

void breakdown_row__add_label(const struct breakdown_row *row, const struct query *query,
			      enum dimension dimension, struct buffer *label)
{
	const struct profile *profile = query->profile;
	const struct profile_context *context = &profile->contexts.items[row->context];
	const struct function *function = functions__get(query->functions, row->function);
	const struct profile_program *program = &profile->programs.items[context->program];
	const char *exe = program->exe;
	const bool is_kernel_thread = profile->threads.items[context->thread].kind == THREAD_KERNEL;

	switch (dimension) {
	case BY_EXE:
		buffer__add_string(label, is_kernel_thread ? "[kernel threads]" : or_unknown(exe));
		break;
	case BY_PROCESS:
		buffer__format(label, "%s ", id_text(context->pid).text);
		process_add_label(program, *exe ? path_base(exe) : context->comm, label);
		break;
	case BY_THREAD:
		/* A main thread stands for its process. */
		buffer__format(label, "%s ", id_text(context->tid).text);
		process_add_label(context->tid == context->pid ? program : profile->programs.items,
				  context->comm, label);
		break;
	case BY_COMM:
		buffer__add_string(label, or_unknown(context->comm));
		break;
	case BY_CONTAINER:
		container_add_label(&profile->cgroups.items[context->cgroup], label);
		break;
	case BY_CGROUP:
		buffer__add_string(label, or_unknown(profile->cgroups.items[context->cgroup].path));
		break;
	case BY_WAIT:
		buffer__add_string(label, activity_key(row->activity));
		break;
	case BY_FILE:
	case BY_LINE:
		add_place_label(row, function, dimension == BY_LINE, label);
		break;
	case BY_LANGUAGE:
		buffer__add_string(label, language_title(function));
		break;
	case BY_MODULE:
		buffer__add_string(label, or_unknown(function->module));
		break;
	default:
		buffer__add_string(label, function->bare_name);
	}
}
