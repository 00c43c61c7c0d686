#include "query/breakdown.h"

#include "query/words.h"

const char *dimension_key(enum dimension dimension)
{
	static const char *const keys[DIMENSION_COUNT] = {
		"exe", "process", "thread", "comm", "container", "cgroup", "module", "function",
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
	return dimensions__have(dimensions, BY_FUNCTION) || dimensions__have(dimensions, BY_MODULE);
}

struct regrouping {
	struct breakdown *breakdown;
	const struct query *query;
	const struct dimensions *dimensions;
	struct tally merged; /* With one context for each group, so that a stack is walked once. */
	struct table group_ids, row_numbers;
	/* By row: the last cell added to its total. */
	VECTOR(const struct tally_cell *) counted_by;
};

static void regrouping__free(struct regrouping *regrouping)
{
	tally__free(&regrouping->merged);
	table__free(&regrouping->group_ids);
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

static void add_to_row(struct regrouping *regrouping, const struct tally_cell *cell, uint64_t code,
		       uint32_t function, bool is_self)
{
	const uint32_t group = regrouping->breakdown->groups[cell->context];
	uint64_t *number = table__slot(&regrouping->row_numbers, group, code);

	if (!*number) {
		vector_push(&regrouping->breakdown->rows,
			    (struct breakdown_row){ .group = group,
						    .context = cell->context,
						    .function = function });
		vector_push(&regrouping->counted_by, NULL);
		*number = regrouping->counted_by.count;
	}
	struct breakdown_row *row = &regrouping->breakdown->rows.items[*number - 1];

	if (is_self) {
		amount__add(&row->self, cell->amount);
		row->self_by_activity[cell->activity] += cell->amount.value;
	}
	if (regrouping->counted_by.items[*number - 1] == cell)
		return;
	regrouping->counted_by.items[*number - 1] = cell;
	amount__add(&row->total, cell->amount);
}

static void add_by_code(struct regrouping *regrouping, const struct tally *tally)
{
	struct functions *functions = regrouping->query->functions;
	const bool by_function = dimensions__have(regrouping->dimensions, BY_FUNCTION);
	struct frame_list frames = { 0 };

	vector_for_each(cell, &tally->cells) {
		functions__expand(functions, cell->stack, &frames);
		const struct function_frame *self =
			frames.items + tally_cell__self_frame(cell, functions, &frames);

		vector_for_each(frame, &frames) {
			if (by_function)
				add_to_row(regrouping, cell, frame->function, frame->function,
					   frame == self);
			else if (frame->location || frame == self)
				add_to_row(regrouping, cell,
					   (uintptr_t)functions__get(functions, frame->function)
						   ->module,
					   frame->function, frame == self);
		}
	}
	vector_free(&frames);
}

static int compare_rows(const void *left_row, const void *right_row)
{
	const struct breakdown_row *left = left_row, *right = right_row;

	return COMPARE(right->self.value, left->self.value) ?: COMPARE(right->total.value, left->total.value)
		?: COMPARE(left->context, right->context) ?: COMPARE(left->function, right->function);
}

void breakdown__build(struct breakdown *breakdown, const struct query *query,
		      const struct tally *tally, const struct dimensions *dimensions)
{
	AUTO(regrouping__free)
	struct regrouping regrouping = { .breakdown = breakdown,
					 .query = query,
					 .dimensions = dimensions };

	*breakdown = (struct breakdown){ 0 };
	merge_groups(&regrouping, tally);
	if (dimensions__have_code(dimensions))
		add_by_code(&regrouping, &regrouping.merged);
	else
		vector_for_each(cell, &regrouping.merged.cells)
			add_to_row(&regrouping, cell, 0, 0, true);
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

void breakdown__free(struct breakdown *breakdown)
{
	free(TAKE(breakdown->groups));
	vector_free(&breakdown->rows);
}

void breakdown_row__add_label(const struct breakdown_row *row, const struct query *query,
			      enum dimension dimension, struct buffer *label)
{
	const struct profile *profile = query->profile;
	const struct profile_context *context = &profile->contexts.items[row->context];
	const struct function *function = functions__get(query->functions, row->function);
	const char *exe = profile->programs.items[context->program].exe;
	const bool is_kernel_thread = profile->threads.items[context->thread].kind == THREAD_KERNEL;

	switch (dimension) {
	case BY_EXE:
		buffer__add_string(label, is_kernel_thread ? "[kernel threads]" : or_unknown(exe));
		break;
	case BY_PROCESS:
		buffer__format(label, "%s %s", id_text(context->pid).text,
			       *exe ? path_base(exe) : context->comm);
		break;
	case BY_THREAD:
		buffer__format(label, "%s %s", id_text(context->tid).text, context->comm);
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
	case BY_MODULE:
		buffer__add_string(label, or_unknown(function->module));
		break;
	default:
		buffer__add_string(label, function->bare_name);
	}
}
