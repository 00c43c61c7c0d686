#include "binary/origin.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

#include "base/guarded_file.h"
#include "base/memory.h"

enum {
	/* Parts of a path, with those of its links. Each is looked up from the root. */
	MOST_STEPS = 256
};

struct file_root {
	int fd;
	atomic_uint references;
	bool is_own;
};

struct file_root *file_root__new(int fd)
{
	struct file_root *root = NEW(struct file_root);
	struct stat its, own;

	root->fd = fd;
	root->is_own = file_cached_status(fd, &its) == 0 &&
		       file_cached_status_at(AT_FDCWD, "/", &own) == 0 && file_is_same(&its, &own);
	atomic_init(&root->references, 1);
	return root;
}

struct file_root *file_root__get(struct file_root *root)
{
	if (root)
		atomic_fetch_add(&root->references, 1);
	return root;
}

void file_root__put(struct file_root *root)
{
	if (!root || atomic_fetch_sub(&root->references, 1) != 1)
		return;
	close(root->fd);
	free(root);
}

bool file_root__is_own(const struct file_root *root)
{
	return root && root->is_own;
}

int file_root__fd(const struct file_root *root)
{
	return root->fd;
}

/* `right` is S_IROTH or S_IXOTH. */
static bool permits(const struct origin *origin, const struct stat *status, mode_t right)
{
	if (status->st_uid == origin->uid)
		return status->st_mode & (right << 6);
	return status->st_mode & (status->st_gid == origin->gid ? right << 3 : right);
}

/* An O_PATH descriptor for what `path` names, even if that is a link. */
static int open_entry(const struct origin *origin, const char *path, struct stat *status)
{
	AUTO_CLOSE int fd = guarded_find(origin->root->fd, path, O_NOFOLLOW,
					 RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS);

	return fd >= 0 && guarded_stat(fd, status) == 0 ? take_fd(&fd) : -1;
}

/*
 * Whether the process could walk `path` to `file`. The kernel would answer only if this thread
 * took the process's ids, which needs more privileges than profiling does.
 */
static bool can_reach(const struct origin *origin, const char *path, const struct stat *file)
{
	AUTO(buffer__free) struct buffer walked = { 0 };
	AUTO_FREE char *rest = string_copy(path);
	struct stat status = { 0 };
	int steps = 0;

	for (const char *at = rest; *(at += strspn(at, "/"));) {
		const size_t length = strcspn(at, "/"), parent = walked.size;
		char target[PATH_MAX] = "";

		if (++steps > MOST_STEPS)
			return false;
		buffer__format(&walked, "/%.*s", (int)length, at);
		at += length;
		AUTO_CLOSE int fd = open_entry(origin, buffer__string(&walked), &status);

		if (fd < 0 || (S_ISDIR(status.st_mode) && !permits(origin, &status, S_IXOTH)))
			return false;
		if (!S_ISLNK(status.st_mode))
			continue;
		if (guarded_read_link(fd, target, sizeof(target)) || !*target)
			return false;
		char *followed = string_format("%s%s", target, at);

		free(rest);
		at = rest = followed;
		walked.size = target[0] == '/' ? 0 : parent;
	}
	return file_is_same(&status, file);
}

int origin__open(const struct origin *origin, const char *path, struct stat *status)
{
	struct stat unwanted;

	if (!origin->root)
		return -ENOENT;
	status = status ?: &unwanted;
	AUTO_CLOSE int fd = guarded_open(origin->root->fd, path,
					 RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS, status);

	if (fd >= 0 && origin->uid != 0 &&
	    !(permits(origin, status, S_IROTH) && can_reach(origin, path, status)))
		return -EACCES;
	return take_fd(&fd);
}

int origin__open_no_link(const struct origin *origin, const char *path, struct stat *status)
{
	AUTO_CLOSE int fd = origin__open(origin, path, status);
	struct stat named;

	if (fd < 0)
		return fd;
	AUTO_CLOSE int entry = open_entry(origin, path, &named);

	return entry >= 0 && file_is_same(&named, status) ? take_fd(&fd) : -ELOOP;
}
