#include "daemon/archiver.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/thread.h"
#include "base/vector.h"

/* A file's name states its start, so one that was not begun by then is not used. */
#define FRESH_FOR (2 * SECOND)

struct archiver_file {
	struct archiver *archiver;
	char *name; /* NULL for one that writes nowhere. */
	int fd;
	uint64_t opened, begun;
	int64_t unix_offset_ns;
	bool closed;
	struct profile_totals totals;
};

struct archiver {
	struct archive *archive;
	const char *path;
	struct pusher *pusher;
	pthread_t thread;
	uint32_t series;
	int64_t series_offset_ns;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	bool wants_file, prunes, stopping;
	struct archiver_file *ready;
	int open_error;			       /* Instead of `ready`. */
	VECTOR(struct archiver_file *) in_use; /* In the order that they were begun. */
	int current_fd;			       /* Of the latest that was begun. */
	struct archiver_status status;
};

static int open_file(struct archiver *archiver, struct archiver_file **opened)
{
	const int64_t unix_offset_ns = clock_unix_offset();

	if (clock_was_set(archiver->series_offset_ns, unix_offset_ns)) {
		archiver->series = arc4random();
		archiver->series_offset_ns = unix_offset_ns;
	}
	AUTO_FREE char *name = series_name__format((struct series_name){
		.start_unix_ns = clock_now() + unix_offset_ns, .series = archiver->series });
	const int fd = archive__create(archiver->archive, name);

	if (fd < 0)
		return fd;
	pusher__file_opened(archiver->pusher, name);
	*opened = NEW(struct archiver_file);
	**opened = (struct archiver_file){ .archiver = archiver,
					   .name = TAKE(name),
					   .fd = fd,
					   .opened = clock_now(),
					   .unix_offset_ns = unix_offset_ns };
	return 0;
}

static int add_to_archive(struct archiver *archiver, const struct archiver_file *file)
{
	int error = 0;

	if (file->totals.bytes)
		error = archive__add(archiver->archive, file->name, file->fd);
	else
		archive__discard(archiver->archive, file->name);
	if (error && !file->totals.error)
		log_warning("the disk may not have kept %s/%s: %s.", archiver->path, file->name,
			    strerror(-error));
	return error ?: file->totals.error;
}

/* Frees the file, and gives a failure to write or keep it. */
static int put_away(struct archiver *archiver, struct archiver_file *file)
{
	const int error = file->name ? add_to_archive(archiver, file) : 0;

	cleanup_close(&file->fd);
	if (file->name && file->totals.bytes)
		pusher__file_closed(archiver->pusher, file->name);
	else if (file->name)
		pusher__file_discarded(archiver->pusher, file->name);
	free(file->name);
	free(file);
	return error;
}

/* These two have the lock, and let go of it for the disk. */
static void serve_request(struct archiver *archiver)
{
	struct archiver_file *file = NULL;

	pthread_mutex_unlock(&archiver->lock);
	const int error = open_file(archiver, &file);

	pthread_mutex_lock(&archiver->lock);
	archiver->ready = file;
	archiver->open_error = error;
	archiver->status.failures += error != 0;
	archiver->wants_file = false;
}

static bool put_one_away(struct archiver *archiver)
{
	vector_for_each(slot, &archiver->in_use) {
		struct archiver_file *file = *slot;

		if (!file->closed && !archiver->stopping)
			continue;
		memmove(slot, slot + 1, (vector_last(&archiver->in_use) - slot) * sizeof(*slot));
		archiver->in_use.count--;
		archiver->status.closed_files += file->totals.bytes != 0;
		archiver->status.written_bytes += file->totals.bytes;
		pthread_mutex_unlock(&archiver->lock);
		const int error = put_away(archiver, file);

		/* All that the file needed was just freed. */
		malloc_trim(0);
		pthread_mutex_lock(&archiver->lock);
		archiver->status.failures += error != 0;
		return true;
	}
	return false;
}

/* Has the lock, and lets go of it for the disk. Returns when to call it again. */
static uint64_t prune(struct archiver *archiver)
{
	if (!archiver->prunes)
		return END_OF_TIME;
	pthread_mutex_unlock(&archiver->lock);
	const uint64_t due = clock_now() + archive__prune(archiver->archive);

	pusher__folder_pruned(archiver->pusher);
	pthread_mutex_lock(&archiver->lock);
	return due;
}

static bool has_work(const struct archiver *archiver)
{
	vector_for_each(file, &archiver->in_use)
		if ((*file)->closed)
			return true;
	return archiver->wants_file || archiver->stopping;
}

static void *run(void *argument)
{
	struct archiver *archiver = argument;

	pthread_mutex_lock(&archiver->lock);
	for (bool last = false; !last;) {
		last = archiver->stopping;
		while (put_one_away(archiver))
			continue;
		const uint64_t prune_at = prune(archiver);
		const struct timespec due = timespec_of(prune_at);

		archiver->status.archive = archive__status(archiver->archive);
		if (archiver->wants_file)
			serve_request(archiver);
		/* Pruning may have been allowed while a file was being opened. */
		if (!has_work(archiver) && !(archiver->prunes && prune_at == END_OF_TIME))
			pthread_cond_clockwait(&archiver->changed, &archiver->lock, CLOCK_MONOTONIC,
					       &due);
	}
	pthread_mutex_unlock(&archiver->lock);
	return NULL;
}

int archiver__new(struct archive *archive, const char *path, struct pusher *pusher,
		  struct archiver **archiver)
{
	struct archiver *made = NEW(struct archiver);

	*made = (struct archiver){ .archive = archive,
				   .path = path,
				   .pusher = pusher,
				   .current_fd = -1,
				   .series = arc4random(),
				   .series_offset_ns = clock_unix_offset() };
	made->status.archive = archive__status(archive);
	made->open_error = open_file(made, &made->ready);
	/* A full disk is no reason not to start: it may be why the daemon was restarted. */
	if (made->open_error && made->open_error != -ENOSPC && made->open_error != -EDQUOT) {
		const int error = made->open_error;

		free(made);
		return log_error(error, "cannot write in %s: %s. Choose another --dir.", path,
				 archive_error_text(error));
	}
	made->status.failures = made->open_error != 0;
	pthread_mutex_init(&made->lock, NULL);
	pthread_cond_init(&made->changed, NULL);
	made->thread = thread_start("bpfthr-folder", run, made);
	*archiver = made;
	return 0;
}

void archiver__free(struct archiver *archiver)
{
	if (!archiver)
		return;
	pthread_mutex_lock(&archiver->lock);
	archiver->stopping = true;
	pthread_cond_signal(&archiver->changed);
	pthread_mutex_unlock(&archiver->lock);
	pthread_join(archiver->thread, NULL);
	if (archiver->ready)
		put_away(archiver, archiver->ready);
	vector_free(&archiver->in_use);
	pthread_cond_destroy(&archiver->changed);
	pthread_mutex_destroy(&archiver->lock);
	free(archiver);
}

void archiver__begin_pruning(struct archiver *archiver)
{
	pthread_mutex_lock(&archiver->lock);
	archiver->prunes = true;
	pthread_cond_signal(&archiver->changed);
	pthread_mutex_unlock(&archiver->lock);
}

static void on_closed(const struct profile_totals *totals, void *closure)
{
	struct archiver_file *file = closure;
	struct archiver *archiver = file->archiver;

	pthread_mutex_lock(&archiver->lock);
	file->totals = *totals;
	file->closed = true;
	pthread_cond_signal(&archiver->changed);
	pthread_mutex_unlock(&archiver->lock);
}

/* With the lock. */
static void hand_over(struct archiver *archiver, struct archiver_file *kept,
		      struct recorder_file *file)
{
	kept->begun = clock_now();
	vector_push(&archiver->in_use, kept);
	archiver->current_fd = kept->fd;
	file->fd = kept->name ? fcntl(kept->fd, F_DUPFD_CLOEXEC, 0) : -1;
	file->closed = on_closed;
	file->closure = kept;
}

static bool is_fresh(const struct archiver_file *file)
{
	return clock_now() - file->opened < FRESH_FOR &&
	       !clock_was_set(file->unix_offset_ns, clock_unix_offset());
}

int archiver__take_file(struct archiver *archiver, struct recorder_file *file)
{
	pthread_mutex_lock(&archiver->lock);
	struct archiver_file *ready = TAKE(archiver->ready);
	int result = archiver->open_error ?: -EAGAIN;

	archiver->open_error = 0;
	if (ready && is_fresh(ready)) {
		hand_over(archiver, ready, file);
		result = 0;
	} else if (ready) {
		ready->closed = true;
		vector_push(&archiver->in_use, ready);
	}
	if (result == -EAGAIN) {
		archiver->wants_file = true;
		pthread_cond_signal(&archiver->changed);
	}
	pthread_mutex_unlock(&archiver->lock);
	return result;
}

void archiver__take_void(struct archiver *archiver, struct recorder_file *file)
{
	struct archiver_file *kept = NEW(struct archiver_file);

	*kept = (struct archiver_file){ .archiver = archiver, .fd = -1 };
	pthread_mutex_lock(&archiver->lock);
	hand_over(archiver, kept, file);
	pthread_mutex_unlock(&archiver->lock);
}

bool archiver__file_is_deleted(struct archiver *archiver)
{
	struct statx status;

	pthread_mutex_lock(&archiver->lock);
	const int fd = archiver->current_fd;

	pthread_mutex_unlock(&archiver->lock);
	/* An open file's inode is in memory, and the flag keeps a network's server from being
	 * asked. */
	return fd >= 0 &&
	       statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_NLINK, &status) == 0 &&
	       (status.stx_mask & STATX_NLINK) && !status.stx_nlink;
}

struct archiver_status archiver__status(struct archiver *archiver)
{
	pthread_mutex_lock(&archiver->lock);
	struct archiver_status status = archiver->status;

	vector_for_each(file, &archiver->in_use)
		if (!(*file)->closed && !status.complete_until)
			status.complete_until = (*file)->begun;
	pthread_mutex_unlock(&archiver->lock);
	return status;
}
