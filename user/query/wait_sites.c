#include "query/wait_sites.h"

#include "base/clock.h"
#include "base/text.h"

enum {
	LEAST_POOL = 3,
	POOL_IDLE_PERCENT = 75,
	LONE_IDLE_PERCENT = 90,
	LONE_BUSY_PERCENT = 2,
	LONE_WAKING_PERCENT = 10,
	RESTLESS_WAKES_PER_SECOND = 100,
	RESTLESS_PERCENT_OF_CORE = 50,
	LEAST_COMPETING_PERCENT = 10,
};

#define RARE_WAKE_NS (500.0 * MILLISECOND)

struct gathering {
	struct wait_sites *waits;
	struct query *query;
	struct functions *functions;  /* By short names, so that the sites are always the same. */
	struct table site_numbers;    /* By kind, and by chain or name. */
	struct table sites_of_stacks; /* The same numbers, by stack and kind. */
	struct table party_numbers, party_stack_ns;
	uint64_t *ended_ns; /* By thread: the waits of others that it ended. */
	struct frame_list frames;
};

static void gathering__free(struct gathering *gathering)
{
	table__free(&gathering->site_numbers);
	table__free(&gathering->sites_of_stacks);
	table__free(&gathering->party_numbers);
	table__free(&gathering->party_stack_ns);
	free(gathering->ended_ns);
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
	uint64_t words[2] = { (uintptr_t)kernel_entry_of(functions, frames) };

	for (size_t i = functions__first_user_frame(functions, frames); i < frames->count; i++) {
		words[1] = frames->items[i].function;
		words[0] = hash_bytes(words, sizeof(words));
	}
	return words[0];
}

static uint32_t site_number_of(struct gathering *gathering, const struct profile_sample *sample)
{
	if (sample->wait.kind == WAIT_RUNNABLE)
		return site_number(
			gathering, WAIT_RUNNABLE,
			(uintptr_t)gathering->query->profile->contexts.items[sample->context].comm);
	uint64_t *number =
		table__slot(&gathering->sites_of_stacks, sample->stack, sample->wait.kind);

	*number = *number
			  ?: site_number(gathering, sample->wait.kind,
					 hash_user_chain(gathering, sample->stack));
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
		vector_push(parties,
			    (struct wait_party){ .kind = more.kind, .context = more.context });
		*number = parties->count;
	}
	struct wait_party *party = &parties->items[*number - 1];

	party->ns += more.ns;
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

static int add_wait(const struct profile_sample *sample, void *closure)
{
	struct gathering *gathering = closure;
	const struct profile_wait *wait = &sample->wait;

	if (!sample->off_cpu)
		return 0;
	const uint64_t number = site_number_of(gathering, sample);
	const uint32_t waker = wait->waker == WAKER_THREAD ? wait->waker_context : 0;
	struct wait_site *site = &gathering->waits->sites.items[number - 1];

	site->ns += sample->value;
	site->longest_ns = MAX(site->longest_ns, wait->ns);
	site->count += wait->ns ? (double)sample->value / (double)wait->ns : 1;
	add_party(gathering, &site->threads, 2 * number,
		  (struct wait_party){ .kind = WAKER_THREAD,
				       .context = sample->context,
				       .stack = sample->stack,
				       .ns = sample->value });
	add_party(gathering, &site->wakers, 2 * number + 1,
		  (struct wait_party){ .kind = wait->waker,
				       .context = waker,
				       .stack = wait->waker_stack,
				       .ns = sample->value });
	if (wait->kind != WAIT_RUNNABLE)
		gathering->ended_ns[gathering->query->profile->contexts.items[waker].thread] +=
			sample->value;
	return 0;
}

static double life_within(const struct profile_thread *thread, uint64_t start, uint64_t end)
{
	return MAX((double)MIN(thread->end ?: end, end) - (double)MAX(thread->start, start), 1);
}

/* CPython builds its queues, events and conditions on this one lock too. */
static bool is_surely_for_a_lock(const struct wait_site *site)
{
	return site->names.lock_function &&
	       (site->threads.count < LEAST_POOL ||
		!text_starts_with(site->names.lock_function, "PyThread_"));
}

/* A pool waits for work in these calls, and for an answer on descriptors of its own. */
static bool may_await_answers(struct gathering *gathering, const struct wait_site *site)
{
	static const char *const calls[] = { "epoll", "ep_poll", "accept", "io_uring",
					     "io_cqring" };
	struct functions *functions = gathering->functions;

	functions__expand(functions, site->threads.items[0].stack, &gathering->frames);
	vector_for_each(frame, &gathering->frames) {
		const struct function *function = functions__get(functions, frame->function);

		for (size_t i = 0; function->kernel && i < ARRAY_SIZE(calls); i++)
			if (strstr(function->name, calls[i]))
				return false;
	}
	return site->kind == WAIT_IO;
}

static bool is_idle(struct gathering *gathering, const struct wait_site *site)
{
	const struct query *query = gathering->query;
	const struct profile *profile = query->profile;
	double life = 0, busy = 0, waking = 0, asked_for = 0;

	if (site->kind == WAIT_RUNNABLE || site->kind == WAIT_DISK || is_surely_for_a_lock(site))
		return false;
	vector_for_each(party, &site->threads) {
		const profile_ref ref = profile->contexts.items[party->context].thread;
		const struct profile_thread *thread = &profile->threads.items[ref];
		const double span = life_within(thread, query->start, query->end);

		life += span;
		busy += span * (double)thread->cpu_ns /
			life_within(thread, profile->start, profile->end);
		waking += ref ? (double)gathering->ended_ns[ref] : 0;
	}
	vector_for_each(waker, &site->wakers)
		asked_for += waker->kind == WAKER_THREAD || waker->kind == WAKER_INTERRUPT
				     ? (double)waker->ns
				     : 0;
	/* Rare wake-ups are those of a join, a parent or a listener. */
	const bool is_passive = 2 * asked_for < (double)site->ns ||
				site->count <= (double)site->threads.count + life / RARE_WAKE_NS;
	/* As are threads that take turns at an interpreter's lock. */
	const bool is_restless =
		site->count * SECOND >= RESTLESS_WAKES_PER_SECOND * life &&
		100 * busy >= RESTLESS_PERCENT_OF_CORE * (double)(query->end - query->start);

	if (site->threads.count >= LEAST_POOL)
		return 100 * (double)site->ns >= POOL_IDLE_PERCENT * life && !is_restless &&
		       (is_passive || !may_await_answers(gathering, site));
	return is_passive && 100 * (double)site->ns >= LONE_IDLE_PERCENT * life &&
	       100 * busy < LONE_BUSY_PERCENT * life && 100 * waking < LONE_WAKING_PERCENT * life;
}

/* With no other wait for them to bury, those of lone threads are the answer. */
static void spare_lone_sites(struct wait_sites *waits, uint64_t duration_ns)
{
	uint64_t competing_ns = 0;

	vector_for_each(site, &waits->sites)
		competing_ns += site->idle ? 0 : site->ns;
	if (competing_ns >= duration_ns / 100 * LEAST_COMPETING_PERCENT)
		return;
	vector_for_each(site, &waits->sites)
		site->idle &= site->threads.count >= LEAST_POOL;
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

int wait_sites__gather(struct wait_sites *waits, struct query *query)
{
	AUTO(gathering__free)
	struct gathering gathering = { .waits = waits,
				       .query = query,
				       .functions = wait_namer__functions(&query->wait_namer),
				       .ended_ns = memory_new(query->profile->threads.count,
							      sizeof(uint64_t)) };

	*waits = (struct wait_sites){ 0 };
	const int error = query__visit(query, add_wait, &gathering);

	vector_for_each(site, &waits->sites) {
		vector_sort(&site->threads, compare_parties);
		vector_sort(&site->wakers, compare_parties);
		if (site->kind != WAIT_RUNNABLE)
			site->names =
				wait_namer__read(&query->wait_namer, site->threads.items[0].stack);
		site->idle = is_idle(&gathering, site);
	}
	spare_lone_sites(waits, query->end - query->start);
	vector_for_each(site, &waits->sites)
		waits->idle_ns += site->idle ? site->ns : 0;
	table_for_each(entry, &gathering.sites_of_stacks)
		if (waits->sites.items[entry->value - 1].idle)
			table__put(&waits->idle_stacks, entry->key1, entry->key2, true);
	vector_sort(&waits->sites, compare_sites);
	return error;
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
	table__free(&waits->idle_stacks);
}

bool wait_sites__is_idle(const struct wait_sites *waits, const struct profile_sample *sample)
{
	return sample->off_cpu && table__get(&waits->idle_stacks, sample->stack, sample->wait.kind);
}
