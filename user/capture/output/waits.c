#include "capture/output/waits.h"

/* Wakers pile up only when their waits' records are lost. */
enum {
	MAX_UNCLAIMED_WAKERS = 1 << 16
};

void waits__free(struct waits *waits)
{
	table__free(&waits->wakers);
	vector_free(&waits->unjoined);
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

void waits__add_waker(struct waits *waits, const struct stack_record *record, struct waker waker)
{
	table__put(&waits->wakers, record->woken.task, record->woken.at, pack(waker));
}

static struct profile_sample sample_of(struct profile_sample sample, const struct wait_part *part,
				       enum wait_kind kind)
{
	sample.time = part->start;
	sample.weight_ns = part->weight_ns;
	sample.off_cpu = true;
	sample.wait = (struct profile_wait){ .ns = part->ns, .kind = kind };
	return sample;
}

void waits__add(struct waits *waits, const struct stack_record *record,
		struct profile_sample sample, enum wait_kind kind)
{
	if (record->wait.blocked.weight_ns)
		vector_push(&waits->unjoined,
			    (struct unjoined_wait){ sample_of(sample, &record->wait.blocked, kind),
						    record->who.task, record->wait.queued.start });
	if (record->wait.queued.weight_ns) {
		sample = sample_of(sample, &record->wait.queued, WAIT_RUNNABLE);
		profile_writer__add_sample(waits->file->writer, &sample);
	}
}

void waits__join(struct waits *waits)
{
	vector_for_each(wait, &waits->unjoined) {
		const struct waker waker =
			unpack(table__get(&waits->wakers, wait->task, wait->woken_at));

		wait->sample.wait.waker = waker.kind;
		wait->sample.wait.waker_context = waker.context;
		wait->sample.wait.waker_stack = waker.stack;
		profile_writer__add_sample(waits->file->writer, &wait->sample);
		table__remove(&waits->wakers, wait->task, wait->woken_at);
	}
	waits->unjoined.count = 0;
	if (waits->wakers.count > MAX_UNCLAIMED_WAKERS)
		table__free(&waits->wakers);
}
