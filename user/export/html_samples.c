/* Each event's samples, and the stacks that they name, as the page's columns. */
#include "base/clock.h"
#include "export/html_data.h"
#include "query/held_levels.h"
#include "query/holdings.h"
#include "query/wait_sites.h"
#include "query/words.h"

enum {
	HELD_LEVELS = 2000
};

struct event_columns {
	struct buffer *time, *context, *stack, *value;
	struct buffer *length, *waker_kind, *waker_context, *waker_stack; /* Waits only. */
	int64_t latest;
};

struct builder {
	struct html_data *data;
	struct wait_sites waits;
	struct table stack_numbers;
	struct buffer *activities, *idle_flags, *sites, *locks; /* By stack. */
	struct string_pool lock_functions;
	VECTOR(struct event_columns) events;
	VECTOR(struct profile_sample) frees;
};

static void builder__free(struct builder *builder)
{
	wait_sites__free(&builder->waits);
	table__free(&builder->stack_numbers);
	string_pool__free(&builder->lock_functions);
	vector_free(&builder->events);
	vector_free(&builder->frees);
}

static uint32_t add_stack(struct builder *builder, struct html_stack stack)
{
	struct wait_namer *namer = &builder->data->query->wait_namer;
	const uint32_t site = wait_sites__number_of(&builder->waits, stack.stack, stack.activity);
	const char *lock = site ? wait_namer__read(namer, stack.stack).lock_function : NULL;

	buffer__add_uleb(builder->activities, stack.activity);
	buffer__add_uleb(builder->idle_flags,
			 wait_sites__is_idle(&builder->waits, stack.stack, stack.activity));
	buffer__add_uleb(builder->sites, site);
	buffer__add_uleb(builder->locks, string_pool__intern(&builder->lock_functions, lock));
	vector_push(&builder->data->stacks, stack);
	return builder->data->stacks.count - 1;
}

static uint32_t stack_number(struct builder *builder, struct html_stack stack)
{
	/* The profile's strings are interned. */
	uint64_t *number =
		table__slot(&builder->stack_numbers, (uintptr_t)stack.title,
			    (uint64_t)stack.stack << 32 | stack.activity << 1 | stack.lacks_frames);

	return *number = *number ?: add_stack(builder, stack);
}

/* Of a thread that the filter leaves out, the page has only the name and the id. */
static struct html_stack waker_stack_of(const struct query *query, const struct profile_wait *wait,
					uint32_t waker)
{
	const struct profile_context *context = &query->profile->contexts.items[waker];
	const bool is_left_out = waker && !query__takes_context(query, context);
	struct html_stack stack = { .title = waker_title(wait->waker),
				    .stack = is_left_out ? 0 : wait->waker_stack,
				    .activity = ACTIVITY_RUNNING };

	if (waker)
		stack.title = is_left_out ? or_unknown(context->comm)
					  : program_title(query->profile, waker);
	stack.lacks_frames = !stack.stack;
	return stack;
}

static void add_wait(struct builder *builder, const struct event_columns *columns,
		     const struct profile_wait *wait)
{
	const uint32_t waker = wait->waker == WAKER_THREAD ? wait->waker_context : 0;
	/* Nobody ends a wait for a CPU. */
	const uint32_t stack =
		wait->kind == WAIT_RUNNABLE
			? 0
			: stack_number(builder, waker_stack_of(builder->data->query, wait, waker));

	buffer__add_uleb(columns->length, wait->ns);
	buffer__add_uleb(columns->waker_kind, wait->waker);
	buffer__add_uleb(columns->waker_context, waker);
	buffer__add_uleb(columns->waker_stack, stack);
	builder->data->is_waker[waker] = waker != 0;
}

static int add_sample(const struct profile_sample *sample, void *closure)
{
	struct builder *builder = closure;
	struct html_data *data = builder->data;
	const struct profile *profile = data->query->profile;
	struct event_columns *columns = &builder->events.items[sample->event];
	const int64_t moment = MAX(html_moment(profile, sample->time), columns->latest);
	const struct html_stack stack = { .title = program_title(profile, sample->context),
					  .stack = sample->stack,
					  .activity = activity_of(sample) };

	buffer__add_uleb(columns->time, moment - columns->latest);
	buffer__add_uleb(columns->context, sample->context);
	buffer__add_uleb(columns->stack, stack_number(builder, stack));
	buffer__add_uleb(columns->value, sample->value);
	if (sample->off_cpu)
		add_wait(builder, columns, &sample->wait);
	columns->latest = moment;
	data->samples_by_context[sample->context]++;
	data->samples_by_event[sample->event]++;
	return 0;
}

static struct event_columns add_event_columns(struct html_page *page, uint32_t event)
{
	AUTO_FREE char *group = string_format("event%u", event);
	struct event_columns columns = { 0 };

	columns.time = html_page__column(page, group, "time");
	columns.context = html_page__column(page, group, "context");
	columns.stack = html_page__column(page, group, "stack");
	columns.value = html_page__column(page, group, "value");
	if (event != WAITS_EVENT)
		return columns;
	columns.length = html_page__column(page, group, "length");
	columns.waker_kind = html_page__column(page, group, "wakerKind");
	columns.waker_context = html_page__column(page, group, "wakerContext");
	columns.waker_stack = html_page__column(page, group, "wakerStack");
	return columns;
}

static int keep_free(const struct profile_sample *sample, void *closure)
{
	struct builder *builder = closure;
	const struct query *query = builder->data->query;

	if (sample->holding == HOLDING_FREED &&
	    (!query->filter->from || profile_sample__birth(sample) >= query->start))
		vector_push(&builder->frees, *sample);
	return 0;
}

static int by_birth(const void *left, const void *right)
{
	return COMPARE(profile_sample__birth(left), profile_sample__birth(right));
}

/* What was held for a while, which counts in a period that ends before it is freed. */
static int add_freed_memory(struct builder *builder)
{
	struct html_data *data = builder->data;
	const struct profile *profile = data->query->profile;
	struct buffer *times = html_page__column(&data->page, "freed", "time"),
		      *contexts = html_page__column(&data->page, "freed", "context"),
		      *stacks = html_page__column(&data->page, "freed", "stack"),
		      *values = html_page__column(&data->page, "freed", "value"),
		      *lives = html_page__column(&data->page, "freed", "life");
	const int error = query__visit_holdings(data->query, keep_free, builder);
	int64_t latest = 0;

	vector_sort(&builder->frees, by_birth);
	vector_for_each(sample, &builder->frees) {
		const int64_t born =
			MAX(html_moment(profile, profile_sample__birth(sample)), latest);
		const struct html_stack stack = {
			.title = program_title(profile, sample->context),
			.stack = data->query->keeps_allocators
					 ? sample->stack
					 : allocating_stack(profile, sample->stack),
			.activity = ACTIVITY_RUNNING
		};

		buffer__add_uleb(times, born - latest);
		buffer__add_uleb(contexts, sample->context);
		buffer__add_uleb(stacks, stack_number(builder, stack));
		buffer__add_uleb(values, sample->value);
		buffer__add_uleb(lives, MAX(html_moment(profile, sample->time), born) - born);
		data->samples_by_context[sample->context]++;
		latest = born;
	}
	return error;
}

static int add_held_memory(struct builder *builder)
{
	struct query *query = builder->data->query;
	struct html_page *page = &builder->data->page;
	const uint32_t held = held_event_of(query->profile);
	const uint64_t slot_ns =
		roundup((query->end - query->start) / HELD_LEVELS + 1, (uint64_t)MILLISECOND);
	AUTO(held_levels__free) struct held_levels levels = { 0 };

	if (!held || !measure__takes(&query->measure, held))
		return 0;
	struct buffer *column = html_page__column(page, "held", "level");
	const int error = held_levels__take(&levels, query, slot_ns);

	for (size_t slot = 0; slot < levels.slots.slot_count; slot++)
		buffer__add_uleb(column, levels.slots.values[slot]);
	json__begin_object(&page->json, "held");
	json__count(&page->json, "event", held);
	json__count(&page->json, "slot", slot_ns / MICROSECOND);
	json__end_object(&page->json);
	return error ?: add_freed_memory(builder);
}

int html_data__add_samples(struct html_data *data)
{
	struct query *query = data->query;
	AUTO(builder__free) struct builder builder = { .data = data };
	const bool has_waits = measure__has_waits(&query->measure) && query->profile->wait_count;

	builder.activities = html_page__column(&data->page, "stacks", "activity");
	builder.idle_flags = html_page__column(&data->page, "stacks", "idle");
	builder.sites = html_page__column(&data->page, "stacks", "site");
	builder.locks = html_page__column(&data->page, "stacks", "lock");
	add_stack(&builder, (struct html_stack){ .activity = ACTIVITY_RUNNING });
	for (uint32_t event = 0; event < html_event_count(query->profile); event++)
		vector_push(&builder.events, add_event_columns(&data->page, event));
	const int error = (has_waits ? wait_sites__gather(&builder.waits, query) : 0)
				  ?: query__visit_by_time(query, add_sample, &builder) ?: add_held_memory(&builder);

	html_page__add_strings(&data->page, "lockFunctions", &builder.lock_functions);
	return error;
}
