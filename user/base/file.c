#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "base/memory.h"

int file_open_regular(int directory, const char *path, uint64_t resolve, struct stat *status)
{
	const struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = resolve };
	AUTO_CLOSE int handle =
		resolve ? (int)syscall(SYS_openat2, directory, path, &how, sizeof(how))
			: openat(directory, path, O_PATH | O_CLOEXEC);
	struct stat unwanted;
	char link[32];

	status = status ?: &unwanted;
	if (handle < 0 || fstat(handle, status) != 0)
		return -errno;
	if (!S_ISREG(status->st_mode))
		return -EINVAL;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);
	/* Without O_NONBLOCK, the holder of a lease could make this wait. */
	int fd = open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	/* Only readers of profiles can be where there is no /proc. */
	if (fd < 0 && errno == ENOENT && !resolve && access("/proc/self", F_OK) != 0)
		fd = openat(directory, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

	return fd < 0 ? -errno : fd;
}

int file_read_all(int fd, size_t limit, struct buffer *out)
{
	const size_t step = 16 * KIB;

	for (const size_t start = out->size; out->size - start <= limit;) {
		const ssize_t size = read(fd, buffer__room(out, step), step);

		if (size == 0)
			return 0;
		if (size > 0)
			out->size += size;
		else if (errno != EINTR)
			return -errno;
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
		const ssize_t got =
			pread(fd, (char *)bytes + done, size - done, (off_t)(offset + done));

		if (got == 0)
			return -ENODATA;
		if (got > 0)
			done += got;
		else if (errno != EINTR)
			return -errno;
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
