#include "base/guarded_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "base/file_client.h"
#include "base/memory.h"

enum {
	MOST_SHARES = 32
};

/* A virtual machine's 9p shares count as its disks: even their cached status may have to be asked
 * for, so they cannot be guarded. */
static struct {
	dev_t devices[MOST_SHARES];
	size_t count;
} shares;

static void find_shares(void)
{
	AUTO(buffer__free) struct buffer mounts = { 0 };

	file_read_path(AT_FDCWD, "/proc/self/mountinfo", 64 * MIB, &mounts);
	for (char *rest = buffer__string(&mounts), *line; (line = strsep(&rest, "\n"));) {
		char *colon = strchr(line, ':');

		if (!colon || !strstr(line, " - 9p ") || shares.count == MOST_SHARES)
			continue;
		*colon = 0;
		shares.devices[shares.count++] = makedev(strtoul(strrchr(line, ' '), NULL, 10),
							 strtoul(colon + 1, NULL, 10));
	}
}

static bool is_share(dev_t device)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, find_shares);
	for (size_t i = 0; i < shares.count; i++)
		if (shares.devices[i] == device)
			return true;
	return false;
}

struct place {
	dev_t device;
	bool is_local;
};

/*
 * fstatfs would ask the filesystem, and would not see through overlayfs. But the filesystems of
 * disks and of memory have the "no dump" attribute, and those of servers do not. One that is taken
 * for remote is only slower to read.
 */
static struct place place_of(int fd)
{
	struct statx status = { 0 };

	statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &status);
	const dev_t device = makedev(status.stx_dev_major, status.stx_dev_minor);

	return (struct place){ device, (status.stx_attributes_mask & STATX_ATTR_NODUMP) ||
					       is_share(device) };
}

static int64_t ask(int fd, const struct file_call *call, void *bytes)
{
	const struct place place = place_of(fd);

	return place.is_local || !guarded_is_remote(fd)
		       ? file_call__make(call, fd, bytes)
		       : file_client__call(place.device, call, fd, bytes);
}

bool guarded_is_remote(int fd)
{
	return fcntl(fd, F_GETFL) & O_PATH;
}

int64_t guarded_filesystem_type(int fd)
{
	return ask(fd, &(struct file_call){ .operation = FILE_TYPE }, NULL);
}

static int find_directly(int directory, const char *path, uint64_t flags, uint64_t resolve)
{
	const struct open_how how = { .flags = O_PATH | O_CLOEXEC | flags, .resolve = resolve };
	const int fd = resolve ? (int)syscall(SYS_openat2, directory, path, &how, sizeof(how))
			       : openat(directory, path, (int)how.flags);

	return fd < 0 ? -errno : fd;
}

/* The last folder on the way that the kernel has cached. What follows it begins at `*length`. */
static int find_nearest(int directory, const char *path, uint64_t resolve, size_t *length)
{
	AUTO_FREE char *start = string_copy(path);

	for (char *slash; (slash = strrchr(start, '/')); *slash = 0) {
		slash[1] = 0;
		const int fd = find_directly(directory, start, 0, resolve | RESOLVE_CACHED);

		*length = slash + 1 - start;
		if (fd != -EAGAIN)
			return fd;
	}
	*length = 0;
	if (*path == '/' || directory == AT_FDCWD)
		return find_directly(directory, *path == '/' ? "/" : ".", 0, resolve);
	const int fd = fcntl(directory, F_DUPFD_CLOEXEC, 0);

	return fd < 0 ? -errno : fd;
}

static bool is_proc(dev_t device)
{
	struct stat proc;

	return stat("/proc", &proc) == 0 && proc.st_dev == device;
}

/* /proc caches nothing, but always answers, and its links lead straight to their ends. */
static int find_in_proc(int folder, const char *path, uint64_t flags)
{
	const size_t length = strcspn(path, "/");
	const char *rest = path + length + strspn(path + length, "/");
	AUTO_FREE char *name = string_copy_n(path, length);
	AUTO_CLOSE int next = find_directly(folder, name, *rest ? 0 : flags, 0);

	return next < 0 || !*rest ? take_fd(&next) : guarded_find(next, rest, flags, 0);
}

int guarded_find(int directory, const char *path, uint64_t flags, uint64_t resolve)
{
	const uint64_t at_once = file_client__is_started() ? RESOLVE_CACHED : 0;
	int fd = find_directly(directory, path, flags, resolve | at_once);
	size_t length;

	/* A sandbox that refuses openat2 need not cost the files that can be had without it. */
	if (fd == -ENOSYS || fd == -EPERM)
		return find_directly(directory, path, flags, resolve);
	if (fd != -EAGAIN || !at_once)
		return fd;
	AUTO_CLOSE int nearest = find_nearest(directory, path, resolve, &length);

	if (nearest < 0)
		return nearest;
	const struct place place = place_of(nearest);

	if (!place.is_local && !resolve && is_proc(place.device))
		return find_in_proc(nearest, path + length, flags);
	/* A folder of an overlay may have remote layers beneath a local one. */
	if (place.is_local && guarded_filesystem_type(nearest) != OVERLAYFS_SUPER_MAGIC) {
		fd = find_directly(nearest, path + length, flags,
				   RESOLVE_BENEATH | RESOLVE_NO_XDEV);
		if (fd != -EXDEV && fd != -EAGAIN)
			return fd;
	}
	struct file_call call = { .operation = FILE_FIND,
				  .how = { .flags = O_PATH | O_CLOEXEC | flags,
					   .resolve = resolve } };

	memcpy(call.path, path, strnlen(path, sizeof(call.path) - 1));
	return (int)file_client__call(place.device, &call, directory, NULL);
}

static int refreshed_status(int fd, struct stat *status)
{
	return (int)ask(fd, &(struct file_call){ .operation = FILE_REFRESH }, NULL)
		       ?: file_cached_status(fd, status);
}

int guarded_stat(int fd, struct stat *status)
{
	if (file_client__is_started() && guarded_is_remote(fd) && !place_of(fd).is_local)
		return refreshed_status(fd, status);
	return fstat(fd, status) == 0 ? 0 : -errno;
}

int guarded_stat_path(const char *path, uint64_t flags, struct stat *status)
{
	AUTO_CLOSE int handle = guarded_find(AT_FDCWD, path, flags, 0);

	return handle < 0 ? handle : guarded_stat(handle, status);
}

int guarded_has_server(int fd)
{
	if (place_of(fd).is_local)
		return 0;
	const int64_t type = guarded_filesystem_type(fd);

	if (type == -ETIMEDOUT)
		return -ETIMEDOUT;
	/* These lack the sign of being local. */
	return type != SQUASHFS_MAGIC && type != RAMFS_MAGIC && type != HUGETLBFS_MAGIC;
}

int guarded_reopen(int handle, struct stat *status)
{
	AUTO_CLOSE int taken = handle;
	struct stat unwanted;

	status = status ?: &unwanted;
	const int error = handle < 0 ? handle : guarded_stat(handle, status);

	if (error)
		return error;
	if (!S_ISREG(status->st_mode))
		return -EINVAL;
	const int has_server = file_client__is_started() ? guarded_has_server(handle) : 0;

	if (has_server < 0)
		return has_server;
	return has_server ? take_fd(&taken) : file_reopen(handle);
}

int guarded_open(int directory, const char *path, uint64_t resolve, struct stat *status)
{
	if (!file_client__is_started())
		return file_open_regular(directory, path, resolve, status);
	return guarded_reopen(guarded_find(directory, path, 0, resolve), status);
}

char *guarded_real_path(const char *path)
{
	AUTO_CLOSE int handle = guarded_find(AT_FDCWD, path, 0, 0);
	AUTO_FREE char *link = string_format("/proc/self/fd/%d", handle);
	char real[PATH_MAX];
	const ssize_t length = readlink(link, real, sizeof(real));

	return length > 0 ? string_copy_n(real, length) : NULL;
}

int guarded_read_link(int handle, char *target, size_t size)
{
	const int64_t length =
		ask(handle, &(struct file_call){ .operation = FILE_READ_LINK, .size = size - 1 },
		    target);

	target[MAX(length, 0)] = 0;
	return (int)MIN(length, 0);
}

int guarded_list(const char *path, bool (*visit)(void *closure, const char *name, unsigned type),
		 void *closure)
{
	AUTO_CLOSE int folder = guarded_find(AT_FDCWD, path, O_DIRECTORY, 0);
	struct file_call call = { .operation = FILE_LIST, .size = FILE_CALL_MOST_BYTES };
	int64_t size;

	if (folder < 0)
		return folder;
	AUTO_FREE char *bytes = memory_resize(NULL, call.size, 1);

	while ((size = ask(folder, &call, bytes)) > 0) {
		for (const char *at = bytes; at < bytes + size;) {
			const struct dirent64 *entry = (const struct dirent64 *)at;

			if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
			    !visit(closure, entry->d_name, entry->d_type))
				return 0;
			call.offset = entry->d_off;
			at += entry->d_reclen;
		}
	}
	return (int)size;
}

char *guarded_find_program(const char *name)
{
	AUTO_FREE char *folders = string_copy(getenv("PATH") ?: "");
	struct stat status;

	if (strchr(name, '/'))
		return string_copy(name);
	const bool is_here = guarded_stat_path(name, 0, &status) == 0;

	for (char *rest = folders, *folder; !is_here && (folder = strsep(&rest, ":"));) {
		AUTO_FREE char *path = string_format("%s/%s", *folder ? folder : ".", name);

		if (guarded_stat_path(path, 0, &status) == 0 && (status.st_mode & S_IXUSR))
			return TAKE(path);
	}
	return string_format("./%s", name);
}
