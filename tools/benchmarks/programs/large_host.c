/*
 * large_host COMMAND...: captures the command's stack records, then replays them through the
 * recorder's pipeline as if from 64 and 256 busy CPUs, each with a ring and threads of its own.
 * Its last line has the mean record's bytes, and the samples a second of those two hosts with one
 * unwinding thread, then with two.
 */
#include <fcntl.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "capture/events/spelling.h"
#include "capture/stack_records.h"
#include "capture/upkeep.h"
#include "session/child.h"

enum {
	RATE_HZ = 997,
	RECORDS_PER_ROUND = 25,
	ROUNDS = 40
};

typedef VECTOR(struct buffer) record_list;

static void keep_records(void *list, const struct stack_record *const *records, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const struct copied_segment *last = &records[i]->segments[RECORD_SEGMENTS - 1];
		struct buffer copy = { 0 };

		buffer__add(&copy, records[i],
			    roundup(last->offset + last->size, sizeof(uint64_t)));
		vector_push((record_list *)list, copy);
	}
}

/* The model is never retired, so it can answer for the whole run afterwards. */
static void capture(struct pipeline *pipeline, struct child *child, record_list *records)
{
	feed__start(pipeline->feed);
	child__release(child, -1, END_OF_TIME);
	for (bool ended = false; !ended;) {
		ended = child__reap(child);
		feed__wait(pipeline->feed, clock_now() + 10 * MILLISECOND, -1);
		upkeep__begin_round(pipeline);
		feed__take_records(pipeline->feed, pipeline->horizon, 1, keep_records, records);
	}
	feed__stop(pipeline->feed);
}

/* Each CPU runs through the capture from a different place. */
static void fill_ring(struct buffer *ring, size_t cpu, size_t first, const record_list *records,
		      const struct stack_record **copies)
{
	size_t size = 0;

	for (size_t i = 0; i < RECORDS_PER_ROUND; i++)
		size += records->items[(first + i) % records->count].size;
	uint8_t *room = buffer__room(ring, size);

	for (size_t i = 0; i < RECORDS_PER_ROUND; i++) {
		const struct buffer *source = &records->items[(first + i) % records->count];
		struct stack_record *copy = memcpy(room, source->bytes, source->size);

		copy->cpu = cpu;
		copy->who.task += cpu;
		copies[i] = copy;
		room += source->size;
	}
}

/* Returns samples a second. */
static double replay(struct pipeline *pipeline, const record_list *records, size_t cpus)
{
	const size_t stride = records->count / cpus + 1, count = cpus * RECORDS_PER_ROUND;
	const size_t batch_size = walkers__batch_size(pipeline->walkers);
	AUTO_FREE struct buffer *rings = memory_new(cpus, sizeof(*rings));
	AUTO_FREE const struct stack_record **copies = memory_new(count, sizeof(void *));
	uint64_t spent = 0;

	for (size_t round = 0; round < ROUNDS; round++) {
		for (size_t cpu = 0; cpu < cpus; cpu++)
			fill_ring(&rings[cpu], cpu, cpu * stride + round * RECORDS_PER_ROUND,
				  records, copies + cpu * RECORDS_PER_ROUND);
		const uint64_t start = clock_now();

		for (size_t first = 0; first < count; first += batch_size)
			stack_records__take(pipeline, copies + first,
					    MIN(batch_size, count - first));
		spent += clock_now() - start;
	}
	for (size_t cpu = 0; cpu < cpus; cpu++)
		buffer__free(&rings[cpu]);
	return (double)(count * ROUNDS) * SECOND / (double)spent;
}

static void measure(struct pipeline *pipeline, const record_list *records, size_t threads)
{
	walkers__free(pipeline->walkers);
	pipeline->walkers = walkers__new(threads, &pipeline->locations);
	replay(pipeline, records, 64); /* Meets every address, which a long recording soon has. */
	namer__wait(pipeline->namer);
	printf(" %.0f", replay(pipeline, records, 64));
	printf(" %.0f", replay(pipeline, records, 256));
}

int main(int argc, char **argv)
{
	struct child child;
	struct pipeline *pipeline;
	record_list records = { 0 };
	sigset_t no_signals;

	sigemptyset(&no_signals);
	if (argc < 2 || child__fork(&child, argv + 1, NULL, &no_signals))
		return EXIT_FAILURE;
	const struct recorder_options options = {
		.target = { .kind = TARGET_COMMAND, .ids = &child.pid, .id_count = 1 },
		.events = event_list__of_timer(),
		.rate_hz = RATE_HZ,
		.containers = container_resolver__new(&(struct container_roots){ 0 }),
	};

	if (pipeline__new(&options, &pipeline))
		return EXIT_FAILURE;
	pipeline__begin_file(pipeline, profile_writer__new(open("/dev/null", O_WRONLY | O_CLOEXEC),
							   &(struct profile_recording){ 0 },
							   clock_now(), SECOND));
	capture(pipeline, &child, &records);
	if (child.status || !records.count)
		_exit(EXIT_FAILURE);
	size_t bytes = 0;

	vector_for_each(record, &records)
		bytes += record->size;
	printf("\n%zu", bytes / records.count);
	measure(pipeline, &records, 1);
	measure(pipeline, &records, 2);
	fflush(stdout);
	_exit(EXIT_SUCCESS); /* The writing thread is still at work. */
}
