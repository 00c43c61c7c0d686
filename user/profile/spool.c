#include "profile/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>

#include "base/clock.h"
#include "base/thread.h"
#include "base/vector.h"
#include "profile/chunk_writer.h"

enum {
	LARGE_BATCH = 256 * KIB,
	/* While the disk stalls: first samples are dropped, and at last the file is given up. */
	CONGESTED_BACKLOG = 16 * MIB,
	MAX_BACKLOG = 32 * MIB,
};

struct batch_list {
	struct batch *items;
	size_t count, capacity;
};

struct spool {
	int fd;
	uint64_t interval_ns;
	pthread_t thread;
	struct chunk_writer *chunks; /* The thread's. */

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct batch open;
	struct batch_list sent;
	size_t backlog; /* The size of the batches that are sent and not yet written. */
	struct profile_progress progress;
	struct field_history progress_history;
	bool progress_is_new, closing;
	struct time_span span; /* Set with `closing`. */
	struct spool_status status;
};

static size_t batch__size(const struct batch *batch)
{
	size_t size = 0;

	for (enum section section = 0; section < SECTION_COUNT; section++)
		size += batch->sections[section].size;
	return size;
}

static void batch__free(struct batch *batch)
{
	for (enum section section = 0; section < SECTION_COUNT; section++)
		buffer__free(&batch->sections[section]);
}

static void send_open_batch(struct spool *spool)
{
	if (spool->progress_is_new)
		schema__encode(&schemas[SECTION_PROGRESS], &spool->progress_history, 0,
			       &spool->progress, &spool->open.sections[SECTION_PROGRESS]);
	spool->progress_is_new = false;
	const size_t size = batch__size(&spool->open);

	if (!size)
		return;
	if (!spool->status.error && spool->backlog + size > MAX_BACKLOG)
		spool->status.error = -ENOBUFS;
	if (spool->status.error) {
		spool->status.failed_samples += spool->open.samples;
		batch__free(&spool->open);
	} else {
		spool->backlog += size;
		vector_push(&spool->sent, spool->open);
		pthread_cond_broadcast(&spool->changed);
	}
	spool->open = (struct batch){ 0 };
}

/* Lets go of the lock while it writes. */
static void write_sent_batches(struct spool *spool)
{
	struct batch_list batches = spool->sent;

	spool->sent = (struct batch_list){ 0 };
	vector_for_each(batch, &batches) {
		const size_t size = batch__size(batch);
		int error = spool->status.error;

		pthread_mutex_unlock(&spool->lock);
		error = error ?: chunk_writer__write(spool->chunks, batch->sections);
		batch__free(batch);
		pthread_mutex_lock(&spool->lock);
		spool->backlog -= size;
		spool->status.bytes = chunk_writer__size(spool->chunks);
		spool->status.error = spool->status.error ?: error;
		if (error)
			spool->status.failed_samples += batch->samples;
	}
	vector_free(&batches);
	pthread_cond_broadcast(&spool->changed);
}

static void *run(void *argument)
{
	struct spool *spool = argument;

	/* Only so that readers can tell a growing file from an abandoned one; it may fail. */
	fcntl(spool->fd, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK });
	pthread_mutex_lock(&spool->lock);
	while (!spool->closing || spool->sent.count) {
		const struct timespec deadline = timespec_of(clock_now() + spool->interval_ns);

		if (spool->sent.count) {
			write_sent_batches(spool);
		} else if (pthread_cond_clockwait(&spool->changed, &spool->lock, CLOCK_MONOTONIC,
						  &deadline) == ETIMEDOUT) {
			send_open_batch(spool);
		}
	}
	pthread_mutex_unlock(&spool->lock);
	if (!spool->status.error)
		spool->status.error = chunk_writer__write_end(spool->chunks, spool->span);
	spool->status.bytes = chunk_writer__size(spool->chunks);
	return NULL;
}

struct spool *spool__new(int fd, const struct file_header *header, uint64_t interval_ns)
{
	struct spool *spool = NEW(struct spool);

	spool->fd = fd;
	spool->interval_ns = MAX(MILLISECOND, MIN(interval_ns, MAX_TIME));
	spool->chunks = chunk_writer__new(fd, header);
	pthread_mutex_init(&spool->lock, NULL);
	pthread_cond_init(&spool->changed, NULL);
	spool->thread = thread_start("bpfthr-write", run, spool);
	return spool;
}

struct spool_status spool__close(struct spool *spool, struct time_span span)
{
	pthread_mutex_lock(&spool->lock);
	send_open_batch(spool);
	spool->span = span;
	spool->closing = true;
	pthread_cond_broadcast(&spool->changed);
	pthread_mutex_unlock(&spool->lock);
	pthread_join(spool->thread, NULL);
	struct spool_status status = spool->status;

	if (close(spool->fd) != 0 && !status.error)
		status.error = -errno;
	chunk_writer__free(spool->chunks);
	pthread_cond_destroy(&spool->changed);
	pthread_mutex_destroy(&spool->lock);
	free(spool);
	return status;
}

struct batch *spool__lock(struct spool *spool)
{
	pthread_mutex_lock(&spool->lock);
	return &spool->open;
}

void spool__unlock(struct spool *spool)
{
	if (batch__size(&spool->open) >= LARGE_BATCH)
		send_open_batch(spool);
	pthread_mutex_unlock(&spool->lock);
}

bool spool__is_congested(const struct spool *spool)
{
	return spool->backlog >= CONGESTED_BACKLOG;
}

void spool__set_progress(struct spool *spool, const struct profile_progress *progress)
{
	spool->progress = *progress;
	spool->progress_is_new = true;
}

struct spool_status spool__status(const struct spool *spool)
{
	struct spool_status status = spool->status;

	if (status.error)
		status.failed_samples += spool->open.samples;
	return status;
}

void spool__send(struct spool *spool)
{
	pthread_mutex_lock(&spool->lock);
	send_open_batch(spool);
	pthread_mutex_unlock(&spool->lock);
}

void spool__wait(struct spool *spool)
{
	pthread_mutex_lock(&spool->lock);
	while (spool->backlog)
		pthread_cond_wait(&spool->changed, &spool->lock);
	pthread_mutex_unlock(&spool->lock);
}
