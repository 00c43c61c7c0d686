#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "base/file_client.h"
#include "base/memory.h"

int file_reopen(int handle)
{
	char link[32];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);
	/* Without O_NONBLOCK, the holder of a lease could make this wait. */
	const int fd = open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	return fd < 0 ? -errno : fd;
}

int file_open_regular(int directory, const char *path, uint64_t resolve, struct stat *status)
{
	const struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = resolve };
	AUTO_CLOSE int handle =
		resolve ? (int)syscall(SYS_openat2, directory, path, &how, sizeof(how))
			: openat(directory, path, O_PATH | O_CLOEXEC);
	struct stat unwanted;

	status = status ?: &unwanted;
	if (handle < 0 || fstat(handle, status) != 0)
		return -errno;
	if (!S_ISREG(status->st_mode))
		return -EINVAL;
	int fd = file_reopen(handle);

	/* Only readers of profiles can be where there is no /proc. */
	if (fd != -ENOENT || resolve || access("/proc/self", F_OK) == 0)
		return fd;
	fd = openat(directory, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	return fd < 0 ? -errno : fd;
}

int file_cached_status(int fd, struct stat *status)
{
	return file_cached_status_at(fd, "", status);
}

int file_cached_status_at(int directory, const char *path, struct stat *status)
{
	struct statx cached;

	if (statx(directory, path, AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_BASIC_STATS,
		  &cached) != 0)
		return -errno;
	*status = (struct stat){
		.st_dev = makedev(cached.stx_dev_major, cached.stx_dev_minor),
		.st_ino = cached.stx_ino,
		.st_mode = cached.stx_mode,
		.st_nlink = cached.stx_nlink,
		.st_uid = cached.stx_uid,
		.st_gid = cached.stx_gid,
		.st_size = (off_t)cached.stx_size,
		.st_mtim = { cached.stx_mtime.tv_sec, cached.stx_mtime.tv_nsec },
		.st_ctim = { cached.stx_ctime.tv_sec, cached.stx_ctime.tv_nsec },
	};
	return 0;
}

/* For a read that has just failed. An O_PATH descriptor, as guarded_open gives for a remote file,
 * is read by the file server. */
static ssize_t read_remotely(int fd, uint64_t offset, void *bytes, size_t size)
{
	struct stat status = { 0 };

	if (errno != EBADF || !file_client__is_started())
		return -errno;
	const struct file_call call = { .operation = FILE_READ,
					.size = MIN(size, FILE_CALL_MOST_BYTES),
					.offset = offset };

	return file_cached_status(fd, &status) ? -EBADF
					       : file_client__call(status.st_dev, &call, fd, bytes);
}

int file_read_all(int fd, size_t limit, struct buffer *out)
{
	const size_t step = 16 * KIB;

	for (const size_t start = out->size; out->size - start <= limit;) {
		void *room = buffer__room(out, step);
		ssize_t size = read(fd, room, step);

		if (size < 0)
			size = read_remotely(fd, out->size - start, room, step);
		if (size > 0)
			out->size += size;
		else if (size != -EINTR)
			return (int)size;
	}
	return -EFBIG;
}

int file_read_path(int directory, const char *path, size_t limit, struct buffer *out)
{
	AUTO_CLOSE int fd = file_open_regular(directory, path, 0, NULL);

	return fd < 0 ? fd : file_read_all(fd, limit, out);
}

int file_read_at(int fd, uint64_t offset, void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		char *rest = (char *)bytes + done;
		ssize_t got = pread(fd, rest, size - done, (off_t)(offset + done));

		if (got < 0)
			got = read_remotely(fd, offset + done, rest, size - done);
		if (got > 0)
			done += got;
		else if (got != -EINTR)
			return (int)got ?: -ENODATA;
	}
	return 0;
}

int file_write_all(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		const ssize_t written = write(fd, (const char *)bytes + done, size - done);

		if (written >= 0)
			done += written;
		else if (errno != EINTR)
			return -errno;
	}
	return 0;
}

int file_check_room(int fd)
{
	const size_t size = 16 * KIB;
	AUTO_FREE void *probe = memory_new(size, 1);
	const int error = file_write_all(fd, probe, size);

	if (error)
		return error;
	return ftruncate(fd, 0) == 0 && lseek(fd, 0, SEEK_SET) == 0 ? 0 : -errno;
}
