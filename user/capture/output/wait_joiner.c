#include "capture/output/wait_joiner.h"

/* Wakers pile up only when their waits' records are lost. */
enum {
	MAX_UNCLAIMED_WAKERS = 1 << 16
};

void wait_joiner__free(struct wait_joiner *joiner)
{
	table__free(&joiner->wakers);
	vector_free(&joiner->unjoined);
}

/* A table's value has room for a stack and a context, or for any other kind. */
static uint64_t pack(struct waker waker)
{
	return waker.kind == WAKER_THREAD ? (uint64_t)waker.context << 32 | waker.stack
					  : waker.kind;
}

static struct waker unpack(uint64_t value)
{
	if (value >> 32)
		return (struct waker){ WAKER_THREAD, value >> 32, (uint32_t)value };
	return (struct waker){ .kind = value };
}

void wait_joiner__add_waker(struct wait_joiner *joiner, const struct stack_record *record,
			    struct waker waker)
{
	table__put(&joiner->wakers, record->woken.task, record->woken.at, pack(waker));
}

static struct profile_sample sample_of(struct profile_sample sample, const struct wait_part *part,
				       enum wait_kind kind)
{
	sample.time = part->start;
	sample.value = part->weight_ns;
	sample.off_cpu = true;
	sample.wait = (struct profile_wait){ .ns = part->ns, .kind = kind };
	return sample;
}

void wait_joiner__add(struct wait_joiner *joiner, const struct stack_record *record,
		      struct profile_sample sample, enum wait_kind kind)
{
	if (record->wait.blocked.weight_ns)
		vector_push(&joiner->unjoined,
			    (struct unjoined_wait){ sample_of(sample, &record->wait.blocked, kind),
						    record->who.task, record->wait.queued.start });
	if (record->wait.queued.weight_ns) {
		sample = sample_of(sample, &record->wait.queued, WAIT_RUNNABLE);
		profile_writer__add_sample(joiner->file->writer, &sample);
	}
}

void wait_joiner__join(struct wait_joiner *joiner)
{
	vector_for_each(wait, &joiner->unjoined) {
		const struct waker waker =
			unpack(table__get(&joiner->wakers, wait->task, wait->woken_at));

		wait->sample.wait.waker = waker.kind;
		wait->sample.wait.waker_context = waker.context;
		wait->sample.wait.waker_stack = waker.stack;
		profile_writer__add_sample(joiner->file->writer, &wait->sample);
		table__remove(&joiner->wakers, wait->task, wait->woken_at);
	}
	joiner->unjoined.count = 0;
	if (joiner->wakers.count > MAX_UNCLAIMED_WAKERS)
		table__free(&joiner->wakers);
}
