#include "query/long_waits.h"

#include "base/search.h"

struct thread_waits {
	struct profile_sample open; /* The parts so far of one that nothing has ended. */
	bool has_several_parts;
	/* CPUs' rings are read in turn, so a last part may be stored before the one it follows. */
	struct profile_sample latest_ended;
};

struct search {
	struct long_waits *waits;
	const struct profile *profile;
	struct thread_waits *threads;
};

static uint64_t end_of(const struct profile_sample *wait)
{
	return wait->time + wait->wait.ns;
}

/* 0 unless it can be a part: those are blocked, and never sampled. */
static profile_ref thread_of_part(const struct profile *profile,
				  const struct profile_sample *sample)
{
	return sample->off_cpu && sample->wait.kind != WAIT_RUNNABLE && sample->wait.ns &&
			       sample->value == sample->wait.ns
		       ? profile->contexts.items[sample->context].thread
		       : 0;
}

static void close_wait(struct search *search, profile_ref thread)
{
	struct thread_waits *own = &search->threads[thread];

	if (own->has_several_parts)
		vector_push(search->waits, (struct long_wait){ thread, own->open });
	own->open.wait.ns = 0;
	own->has_several_parts = false;
}

static bool extend(struct thread_waits *own, const struct profile_sample *part)
{
	const uint64_t start = own->open.time;

	if (!own->open.wait.ns || !part->wait.ns || part->time != end_of(&own->open))
		return false;
	own->open = *part;
	own->open.time = start;
	own->open.value = own->open.wait.ns = end_of(part) - start;
	own->has_several_parts = true;
	return true;
}

static int add_part(const struct profile_sample *sample, void *closure)
{
	struct search *search = closure;
	const profile_ref thread = thread_of_part(search->profile, sample);
	struct thread_waits *own = &search->threads[thread];

	if (!thread)
		return 0;
	if (sample->wait.waker != WAKER_NONE) {
		own->latest_ended = *sample;
	} else if (!extend(own, sample)) {
		close_wait(search, thread);
		own->open = *sample;
	}
	if (extend(own, &own->latest_ended))
		close_wait(search, thread);
	return 0;
}

static int compare_with(const struct long_wait *wait, profile_ref thread, uint64_t time)
{
	return COMPARE(wait->thread, thread) ?: COMPARE(wait->whole.time, time);
}

static int compare_waits(const void *left, const void *right)
{
	const struct long_wait *other = right;

	return compare_with(left, other->thread, other->whole.time);
}

int long_waits__find(struct long_waits *waits, const struct profile *profile)
{
	if (!profile->wait_count)
		return 0;
	AUTO_FREE struct thread_waits *threads =
		memory_new(profile->threads.count, sizeof(*threads));
	struct search search = { waits, profile, threads };
	const int error = profile__visit(profile, add_part, &search);

	for (profile_ref thread = 1; thread < profile->threads.count; thread++)
		close_wait(&search, thread);
	vector_sort(waits, compare_waits);
	return error;
}

const struct profile_sample *long_waits__join(const struct long_waits *waits,
					      const struct profile *profile,
					      const struct profile_sample *stored)
{
	const profile_ref thread = waits->count ? thread_of_part(profile, stored) : 0;

	if (!thread)
		return stored;
	const size_t after = FIRST_INDEX_WHERE(
		i, waits->count, compare_with(&waits->items[i], thread, stored->time) > 0);
	const struct long_wait *wait = after ? &waits->items[after - 1] : NULL;

	if (!wait || wait->thread != thread || stored->time >= end_of(&wait->whole))
		return stored;
	return stored->time == wait->whole.time ? &wait->whole : NULL;
}
