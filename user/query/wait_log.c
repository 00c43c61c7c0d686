#include "query/wait_log.h"

#include "query/measure.h"

struct wait_sum wait_sum_of(const struct profile_sample *wait)
{
	return (struct wait_sum){
		.context = wait->context,
		.stack = wait->stack,
		.wait = wait->wait,
		.ns = wait->value,
		.first_start = wait->time,
		.last_end = wait->time + wait->wait.ns,
		.count = wait->wait.ns ? (double)wait->value / (double)wait->wait.ns : 1,
	};
}

static void add_wait(struct wait_log *log, struct wait_sum more)
{
	const uint32_t ending[] = { more.wait.kind, more.wait.waker, more.wait.waker_context,
				    more.wait.waker_stack };
	uint64_t *number = table__slot(&log->numbers, (uint64_t)more.context << 32 | more.stack,
				       hash_bytes(ending, sizeof(ending)));

	/* A long wait is stored in parts, of which only the last has an ending. */
	if (more.wait.waker == WAKER_NONE && more.wait.kind != WAIT_RUNNABLE)
		more.count = 0;
	if (!*number) {
		vector_push(&log->sums, more);
		*number = log->sums.count;
		return;
	}
	struct wait_sum *sum = &log->sums.items[*number - 1];

	sum->wait.ns = MAX(sum->wait.ns, more.wait.ns);
	sum->ns += more.ns;
	sum->first_start = MIN(sum->first_start, more.first_start);
	sum->last_end = MAX(sum->last_end, more.last_end);
	sum->count += more.count;
}

void wait_log__add(struct wait_log *log, const struct profile_sample *sample)
{
	vector_resize(&log->threads, log->profile->threads.count);
	struct thread_so_far *thread =
		&log->threads.items[log->profile->contexts.items[sample->context].thread];

	thread->known_until =
		MAX(thread->known_until, sample->time + (sample->off_cpu ? sample->wait.ns : 0));
	if (sample->off_cpu)
		add_wait(log, wait_sum_of(sample));
	else if (sample->event == cpu_event_of(log->profile))
		thread->cpu_ns += sample->value;
}

void wait_log__free(struct wait_log *log)
{
	vector_free(&log->sums);
	vector_free(&log->threads);
	table__free(&log->numbers);
}
