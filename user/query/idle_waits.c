#include "query/idle_waits.h"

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
	WHOLE_WITH_SLACK_PERCENT = 105,
};

#define RARE_WAKE_NS (500.0 * MILLISECOND)

struct judge {
	struct wait_sites *waits;
	struct query *query;
	const struct wait_log *log;
	struct functions *functions;
	struct frame_list frames;
	uint64_t *ended_ns; /* By thread: the waits of others that it ended. */
	/* By a site's `native_calls` and a thread: its waits, and their spans at each site. */
	struct table native_ns, native_span_ns;
};

/* Sums over a site's threads, in nanoseconds. */
struct site_sums {
	double life, busy, waking, waiting;
};

static void judge__free(struct judge *judge)
{
	vector_free(&judge->frames);
	free(judge->ended_ns);
	table__free(&judge->native_ns);
	table__free(&judge->native_span_ns);
}

static profile_ref thread_of(const struct judge *judge, const struct wait_party *party)
{
	return judge->query->profile->contexts.items[party->context].thread;
}

static double life_within(const struct profile_thread *thread, uint64_t start, uint64_t end)
{
	return MAX((double)MIN(thread->end ?: end, end) - (double)MAX(thread->start, start), 1);
}

/* A thread that ends its process wakes all the others, but none was waiting for it. */
static bool ends_process(struct judge *judge, const struct wait_party *waker)
{
	functions__expand(judge->functions, waker->stack, &judge->frames);
	return strcmp(kernel_entry_of(judge->functions, &judge->frames) ?: "", "exit_group") == 0;
}

static bool is_surely_for_a_lock(const struct wait_site *site)
{
	/* CPython builds its queues, events and conditions on this one lock too. */
	return site->names.lock_function &&
	       (site->threads.count < LEAST_POOL ||
		!text_starts_with(site->names.lock_function, "PyThread_"));
}

static void survey(struct judge *judge, const struct wait_site *site)
{
	vector_for_each(waker, &site->wakers)
		if (site->kind != WAIT_RUNNABLE && !ends_process(judge, waker))
			judge->ended_ns[thread_of(judge, waker)] += waker->ns;
	if (!site->native_calls || is_surely_for_a_lock(site))
		return;
	vector_for_each(party, &site->threads) {
		const profile_ref thread = thread_of(judge, party);

		*table__slot(&judge->native_ns, site->native_calls, thread) += party->ns;
		*table__slot(&judge->native_span_ns, site->native_calls, thread) +=
			party->last_end - party->first_start;
	}
}

/* As a runtime compiles a loop, one wait moves from site to site. Those sites follow one another,
 * where different waits would alternate. */
static uint64_t waiting_ns(const struct judge *judge, const struct wait_site *site,
			   const struct wait_party *party, double life)
{
	const profile_ref thread = thread_of(judge, party);
	const uint64_t spans = table__get(&judge->native_span_ns, site->native_calls, thread);

	if (100 * (double)spans > WHOLE_WITH_SLACK_PERCENT * life)
		return party->ns;
	return MAX(party->ns, table__get(&judge->native_ns, site->native_calls, thread));
}

static struct site_sums sums_of(const struct judge *judge, const struct wait_site *site)
{
	const struct query *query = judge->query;
	const struct profile *profile = query->profile;
	struct site_sums sums = { 0 };

	vector_for_each(party, &site->threads) {
		const profile_ref ref = thread_of(judge, party);
		const struct profile_thread *thread = &profile->threads.items[ref];
		const struct thread_so_far *so_far =
			judge->log ? &judge->log->threads.items[ref] : NULL;
		const double life = life_within(thread, query->start,
						so_far ? so_far->known_until : query->end);

		sums.life += life;
		sums.busy += so_far ? (double)so_far->cpu_ns
				    : life * (double)thread->cpu_ns /
					      life_within(thread, profile->start, profile->end);
		sums.waking += ref ? (double)judge->ended_ns[ref] : 0;
		sums.waiting += (double)waiting_ns(judge, site, party, life);
	}
	return sums;
}

/* A pool waits for work in these calls, and for an answer on descriptors of its own. */
static bool may_await_answers(struct judge *judge, const struct wait_site *site)
{
	static const char *const calls[] = { "epoll", "ep_poll", "accept", "io_uring",
					     "io_cqring" };

	functions__expand(judge->functions, site->threads.items[0].stack, &judge->frames);
	vector_for_each(frame, &judge->frames) {
		const struct function *function = functions__get(judge->functions, frame->function);

		for (size_t i = 0; function->kernel && i < ARRAY_SIZE(calls); i++)
			if (strstr(function->name, calls[i]))
				return false;
	}
	return site->kind == WAIT_IO;
}

/* Generated code may have no names to show a lock by. It shows in that its threads end each
 * other's waits, and that one of them is mostly elsewhere, holding it. */
static bool passes_a_lock_around(const struct judge *judge, const struct wait_site *site,
				 struct site_sums sums)
{
	AUTO(table__free) struct table own = { 0 };
	double by_own = 0;

	if (!site->native_calls || site->kind != WAIT_LOCK || site->names.takes_from_queue)
		return false;
	vector_for_each(party, &site->threads)
		table__put(&own, thread_of(judge, party), 0, true);
	vector_for_each(waker, &site->wakers)
		if (waker->context && table__get(&own, thread_of(judge, waker), 0))
			by_own += (double)waker->ns;
	return 2 * by_own > (double)site->ns &&
	       2 * (sums.life - sums.waiting) > sums.life / (double)site->threads.count;
}

static bool is_idle(struct judge *judge, const struct wait_site *site)
{
	const struct query *query = judge->query;
	double asked_for = 0;

	if (site->kind == WAIT_RUNNABLE || site->kind == WAIT_DISK || is_surely_for_a_lock(site))
		return false;
	const struct site_sums sums = sums_of(judge, site);

	vector_for_each(waker, &site->wakers)
		asked_for += waker->kind == WAKER_THREAD || waker->kind == WAKER_INTERRUPT
				     ? (double)waker->ns
				     : 0;
	/* Rare wake-ups are those of a join, a parent or a listener. */
	const bool is_passive =
		2 * asked_for < (double)site->ns ||
		site->count <= (double)site->threads.count + sums.life / RARE_WAKE_NS;
	/* As are threads that take turns at an interpreter's lock. */
	const bool is_restless =
		site->count * SECOND >= RESTLESS_WAKES_PER_SECOND * sums.life &&
		100 * sums.busy >= RESTLESS_PERCENT_OF_CORE * (double)(query->end - query->start);

	if (site->threads.count >= LEAST_POOL || site->names.takes_from_queue)
		return 100 * sums.waiting >= POOL_IDLE_PERCENT * sums.life && !is_restless &&
		       !passes_a_lock_around(judge, site, sums) &&
		       (is_passive || !may_await_answers(judge, site));
	return is_passive && 100 * sums.waiting >= LONE_IDLE_PERCENT * sums.life &&
	       100 * sums.busy < LONE_BUSY_PERCENT * sums.life &&
	       100 * sums.waking < LONE_WAKING_PERCENT * sums.life;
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
		site->idle &= site->threads.count >= LEAST_POOL || site->shares_receiver;
}

/* The symbol of the function that a stack's innermost call is made in; 0 if it has none. */
static uintptr_t symbol_at(const struct profile *profile, uint32_t stack)
{
	const struct profile_location *location =
		&profile->locations.items[profile->stacks.items[stack].location];

	return location->frame_count
		       ? (uintptr_t)profile->frames
				 .items[location->first_frame + location->frame_count - 1]
				 .symbol
		       : 0;
}

/* The site among `calls` whose stack parts from this one's within a function, at another call. */
static struct wait_site *find_sibling(const struct judge *judge, const struct table *calls,
				      const struct wait_site *site)
{
	const struct profile *profile = judge->query->profile;
	const struct profile_stack *stacks = profile->stacks.items;

	for (uint32_t at = site->threads.items[0].stack; stacks[at].parent;
	     at = stacks[at].parent) {
		const uint64_t found = table__get(calls, stacks[at].parent, symbol_at(profile, at));

		if (found)
			return (uint32_t)found == at ? NULL
						     : &judge->waits->sites.items[found >> 32];
	}
	return NULL;
}

/*
 * In some pools one thread waits for work while it holds a lock, and the rest wait for that lock,
 * as with Rust's Mutex<Receiver>. One function makes both calls, there is nearly always exactly
 * one thread in the second, and the lock changes hands no more often than work comes.
 */
static void mark_pools_that_share_a_receiver(struct judge *judge)
{
	const struct profile *profile = judge->query->profile;
	const struct profile_stack *stacks = profile->stacks.items;
	const double duration = (double)(judge->query->end - judge->query->start);
	AUTO(table__free) struct table calls = { 0 };

	vector_for_each(site, &judge->waits->sites) {
		const uint64_t index = site - judge->waits->sites.items;

		if (!site->names.receives_work || is_surely_for_a_lock(site) ||
		    100 * (double)site->ns > WHOLE_WITH_SLACK_PERCENT * duration ||
		    100 * (double)site->ns < POOL_IDLE_PERCENT * sums_of(judge, site).life /
						     (double)site->threads.count)
			continue;
		for (uint32_t at = site->threads.items[0].stack; stacks[at].parent;
		     at = stacks[at].parent)
			if (symbol_at(profile, at))
				table__put(&calls, stacks[at].parent, symbol_at(profile, at),
					   index << 32 | at);
	}
	vector_for_each(site, &judge->waits->sites) {
		struct wait_site *receiver =
			site->names.lock_function ? find_sibling(judge, &calls, site) : NULL;

		if (receiver && site->count <= 2 * receiver->count + (double)site->threads.count &&
		    100 * ((double)site->ns + (double)receiver->ns) >=
			    POOL_IDLE_PERCENT * sums_of(judge, site).life)
			site->idle = receiver->idle = site->shares_receiver =
				receiver->shares_receiver = true;
	}
}

void idle_waits_mark(struct wait_sites *waits, struct query *query, const struct wait_log *log)
{
	AUTO(judge__free)
	struct judge judge = {
		.waits = waits,
		.query = query,
		.log = log,
		.functions = wait_namer__functions(&query->wait_namer),
		.ended_ns = memory_new(query->profile->threads.count, sizeof(uint64_t)),
	};

	vector_for_each(site, &waits->sites)
		survey(&judge, site);
	vector_for_each(site, &waits->sites)
		site->idle = is_idle(&judge, site);
	mark_pools_that_share_a_receiver(&judge);
	spare_lone_sites(waits, query->end - query->start);
}
