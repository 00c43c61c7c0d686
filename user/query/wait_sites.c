#include "query/wait_sites.h"

#include "query/idle_waits.h"

struct gathering {
	struct wait_sites *waits;
	struct query *query;
	struct functions *functions; /* By short names, so that the sites are always the same. */
	struct table site_numbers;   /* By kind, and by chain or name. */
	struct table party_numbers, party_stack_ns;
	struct frame_list frames;
};

static void gathering__free(struct gathering *gathering)
{
	table__free(&gathering->site_numbers);
	table__free(&gathering->party_numbers);
	table__free(&gathering->party_stack_ns);
	vector_free(&gathering->frames);
}

const char *kernel_entry_of(const struct functions *functions, const struct frame_list *frames)
{
	static const char *const prefixes[] = { "__x64_sys_", "__arm64_sys_", "__ia32_sys_",
						"__do_sys_", "__se_sys_" };

	for (size_t i = frames->count; i-- > 0;) {
		const struct function *function =
			functions__get(functions, frames->items[i].function);

		for (size_t j = 0; function->kernel && j < ARRAY_SIZE(prefixes); j++)
			if (strncmp(function->name, prefixes[j], strlen(prefixes[j])) == 0)
				return function->name + strlen(prefixes[j]);
		if (function->kernel && strcmp(function->name, "handle_mm_fault") == 0)
			return function->name;
	}
	return NULL;
}

static uint32_t site_number(struct gathering *gathering, enum wait_kind kind, uint64_t key)
{
	uint64_t *number = table__slot(&gathering->site_numbers, kind, key);

	if (!*number) {
		vector_push(&gathering->waits->sites, (struct wait_site){ .kind = kind });
		*number = gathering->waits->sites.count;
	}
	return *number;
}

static uint64_t hash_user_chain(struct gathering *gathering, uint32_t stack)
{
	struct functions *functions = gathering->functions;
	const struct frame_list *frames = &gathering->frames;

	functions__expand(functions, stack, &gathering->frames);
	/* Machinery is not in the chain, but may be all that tells two locks apart. */
	uint64_t words[2] = {
		(uintptr_t)kernel_entry_of(functions, frames) ^
		(uintptr_t)wait_namer__read(&gathering->query->wait_namer, stack).lock_function
	};

	for (size_t i = functions__first_user_frame(functions, frames); i < frames->count; i++) {
		words[1] = frames->items[i].function;
		words[0] = hash_bytes(words, sizeof(words));
	}
	return words[0];
}

static uint32_t site_number_of(struct gathering *gathering, const struct wait_sum *sum)
{
	if (sum->wait.kind == WAIT_RUNNABLE)
		return site_number(
			gathering, WAIT_RUNNABLE,
			(uintptr_t)gathering->query->profile->contexts.items[sum->context].comm);
	uint64_t *number = table__slot(&gathering->waits->numbers, sum->stack, sum->wait.kind);

	*number = *number
			  ?: site_number(gathering, sum->wait.kind,
					 hash_user_chain(gathering, sum->stack));
	return *number;
}

/* `list` is a number for `parties` that no other list has. */
static void add_party(struct gathering *gathering, wait_parties *parties, uint64_t list,
		      struct wait_party more)
{
	const struct profile_context *context =
		&gathering->query->profile->contexts.items[more.context];
	const uint64_t who = context->thread ?: ~(uint64_t)(uint32_t)context->tid;
	uint64_t *number = table__slot(&gathering->party_numbers, list << 2 | more.kind, who);

	if (!*number) {
		vector_push(parties, (struct wait_party){ .kind = more.kind,
							  .context = more.context,
							  .first_start = more.first_start });
		*number = parties->count;
	}
	struct wait_party *party = &parties->items[*number - 1];

	party->ns += more.ns;
	party->first_start = MIN(party->first_start, more.first_start);
	party->last_end = MAX(party->last_end, more.last_end);
	if (!more.stack || !more.ns)
		return;
	uint64_t *stack_ns =
		table__slot(&gathering->party_stack_ns, list, *number << 32 | more.stack);

	*stack_ns = MAX(*stack_ns + more.ns, more.ns);
	if (*stack_ns > party->stack_ns) {
		party->stack_ns = *stack_ns;
		party->stack = more.stack;
		party->context = more.context;
	}
}

static void add_sum(struct gathering *gathering, struct wait_sum sum)
{
	const struct profile_wait *wait = &sum.wait;
	const uint64_t number = site_number_of(gathering, &sum);
	const uint32_t waker = wait->waker == WAKER_THREAD ? wait->waker_context : 0;
	struct wait_site *site = &gathering->waits->sites.items[number - 1];

	site->ns += sum.ns;
	site->longest_ns = MAX(site->longest_ns, wait->ns);
	site->count += sum.count;
	add_party(gathering, &site->threads, 2 * number,
		  (struct wait_party){ .kind = WAKER_THREAD,
				       .context = sum.context,
				       .stack = sum.stack,
				       .first_start = sum.first_start,
				       .last_end = sum.last_end,
				       .ns = sum.ns });
	add_party(gathering, &site->wakers, 2 * number + 1,
		  (struct wait_party){ .kind = wait->waker,
				       .context = waker,
				       .stack = wait->waker_stack,
				       .ns = sum.ns });
}

static int add_wait(const struct profile_sample *sample, void *gathering)
{
	if (sample->off_cpu)
		add_sum(gathering, wait_sum_of(sample));
	return 0;
}

static uint64_t hash_native_calls(struct gathering *gathering, const struct wait_site *site)
{
	const struct profile *profile = gathering->query->profile;
	uint64_t words[2] = { site->kind };

	functions__expand(gathering->functions, site->threads.items[0].stack, &gathering->frames);
	vector_for_each(frame, &gathering->frames) {
		const uint32_t module = profile->locations.items[frame->location].module;

		if (profile->modules.items[module].kind == MODULE_JIT ||
		    (frame->traits & TRAIT_LANGUAGE))
			return words[0] | 1;
		if (profile->modules.items[module].kind == MODULE_KERNEL)
			continue;
		words[1] = frame->function;
		words[0] = hash_bytes(words, sizeof(words));
	}
	return 0;
}

static int compare_parties(const void *left_party, const void *right_party)
{
	const struct wait_party *left = left_party, *right = right_party;

	return COMPARE(right->ns, left->ns) ?: COMPARE(left->context, right->context);
}

static int compare_sites(const void *left_site, const void *right_site)
{
	const struct wait_site *left = left_site, *right = right_site;

	return COMPARE(right->ns, left->ns)
		       ?: COMPARE(left->threads.items[0].stack, right->threads.items[0].stack);
}

static struct gathering begin(struct wait_sites *waits, struct query *query)
{
	*waits = (struct wait_sites){ 0 };
	return (struct gathering){ .waits = waits,
				   .query = query,
				   .functions = wait_namer__functions(&query->wait_namer) };
}

static void finish(struct gathering *gathering, const struct wait_log *log)
{
	struct wait_sites *waits = gathering->waits;
	struct query *query = gathering->query;

	vector_for_each(site, &waits->sites) {
		vector_sort(&site->threads, compare_parties);
		vector_sort(&site->wakers, compare_parties);
		if (site->kind == WAIT_RUNNABLE)
			continue;
		site->names = wait_namer__read(&query->wait_namer, site->threads.items[0].stack);
		site->native_calls = hash_native_calls(gathering, site);
	}
	idle_waits_mark(waits, query, log);
	vector_for_each(site, &waits->sites)
		waits->idle_ns += site->idle ? site->ns : 0;
	table_for_each(entry, &waits->numbers)
		if (waits->sites.items[entry->value - 1].idle)
			table__put(&waits->idle_stacks, entry->key1, entry->key2, true);
	vector_sort(&waits->sites, compare_sites);
}

int wait_sites__gather(struct wait_sites *waits, struct query *query)
{
	AUTO(gathering__free) struct gathering gathering = begin(waits, query);
	const int error = query__visit(query, add_wait, &gathering);

	finish(&gathering, NULL);
	return error;
}

void wait_sites__gather_log(struct wait_sites *waits, struct query *query,
			    const struct wait_log *log)
{
	AUTO(gathering__free) struct gathering gathering = begin(waits, query);

	vector_for_each(logged, &log->sums) {
		struct wait_sum sum = *logged;

		sum.wait.kind = wait_namer__kind_of(&query->wait_namer, sum.stack, sum.wait.kind);
		add_sum(&gathering, sum);
	}
	finish(&gathering, log);
}

void wait_sites__unfold(struct wait_sites *waits)
{
	vector_for_each(site, &waits->sites)
		site->idle = false;
	waits->idle_ns = 0;
	table__free(&waits->idle_stacks);
}

void wait_sites__free(struct wait_sites *waits)
{
	vector_for_each(site, &waits->sites) {
		vector_free(&site->threads);
		vector_free(&site->wakers);
	}
	vector_free(&waits->sites);
	table__free(&waits->numbers);
	table__free(&waits->idle_stacks);
}

bool wait_sites__is_idle(const struct wait_sites *waits, uint32_t stack, unsigned activity)
{
	return activity != ACTIVITY_RUNNING && table__get(&waits->idle_stacks, stack, activity);
}

uint32_t wait_sites__number_of(const struct wait_sites *waits, uint32_t stack, unsigned activity)
{
	return table__get(&waits->numbers, stack, activity);
}

const char *waker_title(enum waker_kind waker)
{
	static const char *const titles[] = { [WAKER_NONE] = "nothing seen",
					      [WAKER_THREAD] = "an unknown thread",
					      [WAKER_INTERRUPT] = "an interrupt",
					      [WAKER_TIMER] = "a timer",
					      [WAKER_UNKNOWN] = "something unknown" };

	return titles[waker];
}
