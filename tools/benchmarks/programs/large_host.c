/*
 * large_host COMMAND...: captures the command's stack records, then replays them through the
 * recorder's pipeline as if from 64 and 256 busy CPUs, each with a ring and threads of its own.
 * Prints "CPUS SAMPLES_PER_SECOND MEAN_RECORD_BYTES" for each.
 */
#include <fcntl.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "capture/pipeline.h"
#include "cli/child.h"

enum {
	RATE_HZ = 997,
	RECORDS_PER_ROUND = 25,
	ROUNDS = 40
};

typedef VECTOR(struct buffer) record_list;

static void keep_record(void *closure, const struct stack_record *record)
{
	const struct copied_segment *last = &record->segments[RECORD_SEGMENTS - 1];
	struct buffer copy = { 0 };

	buffer__add(&copy, record, roundup(last->offset + last->size, sizeof(uint64_t)));
	vector_push((record_list *)closure, copy);
}

/* The model is never retired, so it can answer for the whole run afterwards. */
static void capture(struct pipeline *pipeline, struct child *child, record_list *records)
{
	feed__start(pipeline->feed);
	child__release(child);
	for (bool ended = false; !ended;) {
		ended = child__reap(child);
		feed__wait(pipeline->feed, clock_now() + 10 * MILLISECOND, -1);
		pipeline__catch_up(pipeline);
		feed__take_records(pipeline->feed, pipeline->horizon, keep_record, records);
	}
	feed__stop(pipeline->feed);
}

/* Each CPU runs through the capture from a different place. */
static void fill_ring(struct buffer *ring, size_t cpu, size_t first, const record_list *records)
{
	ring->size = 0;
	for (size_t i = 0; i < RECORDS_PER_ROUND; i++) {
		const struct buffer *source = &records->items[(first + i) % records->count];
		struct stack_record *copy =
			memcpy(buffer__room(ring, source->size), source->bytes, source->size);

		copy->cpu = cpu;
		copy->who.task += cpu;
		ring->size += source->size;
	}
}

static void take_ring(struct pipeline *pipeline, const struct buffer *ring, size_t first,
		      const record_list *records)
{
	for (size_t i = 0, offset = 0; i < RECORDS_PER_ROUND; i++) {
		pipeline__take_record(pipeline,
				      (const struct stack_record *)(ring->bytes + offset));
		offset += records->items[(first + i) % records->count].size;
	}
}

static void replay(struct pipeline *pipeline, const record_list *records, size_t cpus)
{
	AUTO_FREE struct buffer *rings = memory_new(cpus, sizeof(*rings));
	const size_t stride = records->count / cpus + 1,
		     samples = cpus * RECORDS_PER_ROUND * ROUNDS;
	uint64_t spent = 0, bytes = 0;

	for (size_t round = 0; round < ROUNDS; round++) {
		for (size_t cpu = 0; cpu < cpus; cpu++) {
			fill_ring(&rings[cpu], cpu, cpu * stride + round * RECORDS_PER_ROUND,
				  records);
			bytes += rings[cpu].size;
		}
		const uint64_t start = clock_now();

		for (size_t cpu = 0; cpu < cpus; cpu++)
			take_ring(pipeline, &rings[cpu], cpu * stride + round * RECORDS_PER_ROUND,
				  records);
		spent += clock_now() - start;
	}
	printf("%zu %.0f %zu\n", cpus, (double)samples * SECOND / (double)spent, bytes / samples);
	for (size_t cpu = 0; cpu < cpus; cpu++)
		buffer__free(&rings[cpu]);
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
		.event = "cpu-clock",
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
	replay(pipeline, &records, 64);
	replay(pipeline, &records, 256);
	fflush(stdout);
	_exit(EXIT_SUCCESS); /* The naming and writing threads are still at work. */
}
