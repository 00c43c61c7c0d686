/* Decoding a loaded profile's samples again, in the files' order or by time. */
#include <fcntl.h>

#include "base/clock.h"
#include "base/file.h"
#include "profile/source.h"

/* One visit's own state, so that several may run at once. */
struct reading {
	struct chunk_reader chunks;
	const struct source *reopened;
	int reopened_fd;
};

static void reading__free(struct reading *reading)
{
	chunk_reader__free(&reading->chunks);
	cleanup_close(&reading->reopened_fd);
}

static int descriptor_of(struct reading *reading, const struct source *source)
{
	if (source->fd >= 0)
		return source->fd;
	if (reading->reopened != source) {
		cleanup_close(&reading->reopened_fd);
		reading->reopened = source;
		reading->reopened_fd = file_open_regular(AT_FDCWD, source->path, 0, NULL);
	}
	return reading->reopened_fd;
}

static int visit_chunk(struct reading *reading, const struct source *source,
		       const struct chunk *chunk, profile_visitor *visit, void *closure)
{
	struct cursor contents = { 0 };
	const int fd = descriptor_of(reading, source);
	const int error = fd < 0 ? fd : chunk_reader__load(&reading->chunks, fd, chunk, &contents);

	if (error)
		return source__log_failure(source->path, error == -ENOENT ? FORMAT_CUT : error);
	return source__decode(source, contents, visit, closure);
}

int profile__visit(const struct profile *profile, profile_visitor *visit, void *closure)
{
	AUTO(reading__free) struct reading reading = { .reopened_fd = -1 };

	vector_for_each(source, &profile->storage->sources) {
		vector_for_each(noted, &source->chunks) {
			const int result =
				visit_chunk(&reading, source, &noted->chunk, visit, closure);

			if (result)
				return result;
		}
	}
	return 0;
}

/*
 * By time, the chunks are runs to merge. A run is decoded and sorted only when the merge reaches
 * its first sample, and freed after its last, so memory follows how many overlap.
 */
struct run {
	uint64_t time; /* Of its next sample. */
	const struct source *source;
	const struct chunk *chunk;
	VECTOR(struct profile_sample) samples;
	size_t next;
};

/* A binary heap, earliest first. */
struct run_heap {
	struct run *items;
	size_t count, capacity;
};

static void run_heap__free(struct run_heap *heap)
{
	vector_for_each(run, heap)
		vector_free(&run->samples);
	vector_free(heap);
}

static void run_heap__sink(struct run_heap *heap, size_t index)
{
	struct run *runs = heap->items;

	for (size_t child; (child = 2 * index + 1) < heap->count; index = child) {
		if (child + 1 < heap->count && runs[child + 1].time < runs[child].time)
			child++;
		if (runs[index].time <= runs[child].time)
			return;
		const struct run later = runs[index];

		runs[index] = runs[child];
		runs[child] = later;
	}
}

static int add_to_run(const struct profile_sample *sample, void *closure)
{
	vector_push(&((struct run *)closure)->samples, *sample);
	return 0;
}

static int compare_samples(const void *left, const void *right)
{
	return COMPARE(((const struct profile_sample *)left)->time,
		       ((const struct profile_sample *)right)->time);
}

static int visit_earliest(struct reading *reading, struct run_heap *heap, profile_visitor *visit,
			  void *closure)
{
	struct run *run = heap->items;
	int result = 0;

	if (!run->next) {
		result = visit_chunk(reading, run->source, run->chunk, add_to_run, run);
		vector_sort(&run->samples, compare_samples);
	}
	if (!result && run->next < run->samples.count)
		result = visit(&run->samples.items[run->next++], closure);
	if (run->next < run->samples.count) {
		run->time = run->samples.items[run->next].time;
	} else {
		vector_free(&run->samples);
		*run = heap->items[--heap->count];
	}
	run_heap__sink(heap, 0);
	return result;
}

int profile__visit_by_time(const struct profile *profile, profile_visitor *visit, void *closure)
{
	AUTO(reading__free) struct reading reading = { .reopened_fd = -1 };
	AUTO(run_heap__free) struct run_heap heap = { 0 };
	int result = 0;

	vector_for_each(source, &profile->storage->sources)
		vector_for_each(noted, &source->chunks)
			vector_push(&heap, (struct run){ .time = shifted_time(noted->first_time,
									      source->shift),
							 .source = source,
							 .chunk = &noted->chunk });
	for (size_t i = heap.count / 2; i > 0; i--)
		run_heap__sink(&heap, i - 1);
	while (!result && heap.count)
		result = visit_earliest(&reading, &heap, visit, closure);
	return result;
}
