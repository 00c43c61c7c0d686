#include "naming/growing_file.h"

#include "base/clock.h"
#include "base/guarded_file.h"
#include "base/memory.h"
#include "base/table.h"

enum {
	FINGERPRINTED = 256
};

void growing_file__close(struct growing_file *file)
{
	cleanup_close(&file->fd);
	file->fd = -1;
	free(TAKE(file->path));
}

static uint64_t fingerprint(const struct growing_file *file)
{
	const size_t size = MIN(file->mark.offset, FINGERPRINTED);
	uint8_t ends[2 * FINGERPRINTED];

	if (!size || file_read_at(file->fd, 0, ends, size) ||
	    file_read_at(file->fd, file->mark.offset - size, ends + size, size))
		return 0;
	return hash_bytes(ends, 2 * size);
}

/* A deleted file is kept, since the program may still write to it, until another takes its name. */
static bool find(struct growing_file *file, const struct origin *origin, struct stat *status)
{
	if (file->fd >= 0 && guarded_stat(file->fd, status) == 0 && status->st_nlink)
		return true;
	AUTO_CLOSE int fd = file->path ? origin__open_no_link(origin, file->path, status) : -1;

	if (fd >= 0 && (status->st_uid == origin->uid || status->st_uid == 0)) {
		cleanup_close(&file->fd);
		file->fd = take_fd(&fd);
	}
	return file->fd >= 0 && guarded_stat(file->fd, status) == 0;
}

struct file_news growing_file__poll(struct growing_file *file, const struct origin *origin)
{
	struct file_mark *mark = &file->mark;
	struct stat status;

	if (!find(file, origin, &status))
		return (struct file_news){ 0 };
	const uint64_t size = status.st_size, modified = timespec_ns(status.st_mtim);
	const uint64_t boot = clock_read(CLOCK_REALTIME) - clock_now();
	/* A change that adds nothing can only be a rewrite, perhaps with the very same bytes. */
	const bool rewritten = mark->device != status.st_dev || mark->inode != status.st_ino ||
			       (modified != mark->modified && size == mark->size) ||
			       ((modified != mark->modified || size != mark->size) &&
				(size < mark->offset || fingerprint(file) != mark->fingerprint));

	if (rewritten)
		*mark = (struct file_mark){ .device = status.st_dev, .inode = status.st_ino };
	mark->size = size;
	mark->modified = modified;
	return (struct file_news){ .unread = size - mark->offset,
				   .modified = modified > boot ? modified - boot : 0,
				   .rewritten = rewritten };
}

void growing_file__read(const struct growing_file *file, size_t size, struct buffer *out)
{
	out->size = 0;
	if (file_read_at(file->fd, file->mark.offset, buffer__room(out, size), size) == 0)
		out->size = size;
}

void growing_file__advance(struct growing_file *file, uint64_t bytes)
{
	file->mark.offset += bytes;
	file->mark.fingerprint = fingerprint(file);
}
