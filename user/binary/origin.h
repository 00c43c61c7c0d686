/* Where a profiled process looks for files, and which of them it may read. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

/* A process's root directory. Reference-counted, from any thread. */
struct file_root;

/* Takes `fd`, which may be an O_PATH descriptor. */
struct file_root *file_root__new(int fd);
/* Both accept NULL. */
struct file_root *file_root__get(struct file_root *root);
void file_root__put(struct file_root *root);
/* Whether it is bpfthr's own too, so that holding it keeps no container's filesystem. */
bool file_root__is_own(const struct file_root *root);
int file_root__fd(const struct file_root *root);

/* A plain value: whoever keeps one takes a reference to its root. */
struct origin {
	struct file_root *root; /* NULL if unknown; then nothing opens. */
	uid_t uid;		/* As bpfthr sees them; -1 if unknown. */
	gid_t gid;
};

/*
 * Opens a regular file as guarded_open() does. No link or ".." leaves the root, and a file
 * that the permission bits keep from the process gives -EACCES. `status` may be NULL.
 */
int origin__open(const struct origin *origin, const char *path, struct stat *status);
/* The same, but -ELOOP if the last component is a link, which anyone may have left in /tmp.
 * `status` is required. */
int origin__open_no_link(const struct origin *origin, const char *path, struct stat *status);
