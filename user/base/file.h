/* Reading and writing files that may be hostile. Failures are negative errnos, and not logged. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "base/buffer.h"

/*
 * Opens a regular file to read. Anything else gives -EINVAL without being opened, so a FIFO cannot
 * block and a device is not touched. `resolve` holds openat2's RESOLVE_ flags: with
 * RESOLVE_IN_ROOT, `directory` is the root, and no link or ".." leaves it. `status` may be NULL.
 */
int file_open_regular(int directory, const char *path, uint64_t resolve, struct stat *status);
/* Opens the file of an O_PATH descriptor to read. */
int file_reopen(int handle);
/* The ids, type, size and times that the kernel has cached, for which it asks no server. */
int file_cached_status(int fd, struct stat *status);
/* The same, though looking `path` up may ask one. */
int file_cached_status_at(int directory, const char *path, struct stat *status);

/* Appends the rest of `fd` to `out`; -EFBIG if that is more than `limit` bytes. */
int file_read_all(int fd, size_t limit, struct buffer *out);
/* The same for the regular file at `path`. */
int file_read_path(int directory, const char *path, size_t limit, struct buffer *out);
/* Exactly `size` bytes; -ENODATA if the file ends first. */
int file_read_at(int fd, uint64_t offset, void *bytes, size_t size);
int file_write_all(int fd, const void *bytes, size_t size);
/* Whether the empty file `fd` can take a first few blocks. It is left empty. */
int file_check_room(int fd);

static inline bool file_is_same(const struct stat *one, const struct stat *other)
{
	return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}
