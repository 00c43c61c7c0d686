#include "capture/files/opening.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdio.h>

#include "base/guarded_file.h"
#include "binary/file_stamp.h"
#include "capture/files/mapping_identity.h"

enum {
	LINK_BYTES = 80
};

static bool is_reported_file(const struct opened_file *file, const struct mapping_report *report)
{
	const bool same_inode = file->status.st_ino == report->inode;

	if (same_inode && file->status.st_dev == report->device)
		return true;
	const int64_t filesystem = guarded_filesystem_type(file->fd);

	/* On these two, stat and the mapping name different devices for one file. */
	if (filesystem == OVERLAYFS_SUPER_MAGIC)
		return same_inode || maps_as_reported(file->fd, report);
	return same_inode && filesystem == BTRFS_SUPER_MAGIC;
}

/* Takes `handle`, which may be a negative errno. */
static struct opened_file open_checked(int handle, const struct mapping_report *report)
{
	struct opened_file file = { 0 };

	file.fd = guarded_reopen(handle, &file.status);
	if (file.fd >= 0 && !is_reported_file(&file, report)) {
		close(file.fd);
		file.fd = -ESTALE;
	}
	return file;
}

/* This reaches deleted files and memfds too. Only /proc/TID has it, not /proc/PID/task/TID. */
static void name_link(char link[LINK_BYTES], const struct mapping_report *report)
{
	snprintf(link, LINK_BYTES, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, report->tid,
		 report->start, report->end);
}

bool may_be_mapped_file(const struct mapping_report *report, const struct stat *file)
{
	struct stat mapped;
	char link[LINK_BYTES];

	if (file->st_dev == report->device)
		return true;
	name_link(link, report);
	return file_cached_status_at(AT_FDCWD, link, &mapped) != 0 ||
	       mapped.st_ino != file->st_ino || mapped.st_dev == file->st_dev;
}

/* Only the change time betrays a new file with a reused inode, or a copy that kept its times. */
bool may_have_changed(const struct stat *file, uint64_t mapped_at)
{
	return file_stamp_is_since(file->st_ctim, mapped_at, file_stamp_lag());
}

static bool is_still_mapped(const char *link, const struct stat *file)
{
	struct stat mapped;

	return file_cached_status_at(AT_FDCWD, link, &mapped) == 0 &&
	       mapped.st_ino == file->st_ino && mapped.st_dev == file->st_dev;
}

struct opened_file open_mapped_file(const struct file_request *request, struct file_root *root,
				    struct file_root *own_root)
{
	const struct mapping_report *report = request->report;
	struct file_root *const roots[] = { root, own_root == root ? NULL : own_root };
	char link[LINK_BYTES];

	name_link(link, report);
	/* The link leads straight to the file, so no filesystem is asked the way. */
	const int handle = open(link, O_PATH | O_CLOEXEC);
	struct opened_file file = open_checked(handle < 0 ? -errno : handle, report);
	const bool is_through_mapping = file.fd >= 0;

	for (size_t i = 0; file.fd < 0 && file.fd != -ETIMEDOUT && i < ARRAY_SIZE(roots); i++)
		if (roots[i])
			file = open_checked(guarded_find(file_root__fd(roots[i]), request->path, 0,
							 RESOLVE_IN_ROOT),
					    report);
	file.has_changed = file.fd >= 0 && may_have_changed(&file.status, request->mapped_at);
	/* What is still mapped is what runs. The process may have gone just after the link was
	 * followed, though, and its file been overwritten before the status was taken. */
	if (file.has_changed && is_through_mapping && is_still_mapped(link, &file.status))
		file.has_changed = file_stamp_is_since(file.status.st_mtim, request->mapped_at, 0);
	return file;
}
