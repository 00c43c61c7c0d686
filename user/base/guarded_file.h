/*
 * Reading files that may be on a filesystem which has stopped answering, such as NFS or FUSE.
 *
 * What the kernel has cached, and what is on a disk or in memory, is used directly. For all else
 * this process holds only O_PATH descriptors, which ask nothing of a filesystem even to be closed,
 * and the file server makes the calls (base/file_client.h). Failures are negative errnos,
 * -ETIMEDOUT for no answer, and are not logged.
 */
#pragma once

#include "base/file.h"

/* An O_PATH descriptor. `flags` and `resolve` are openat2's. */
int guarded_find(int directory, const char *path, uint64_t flags, uint64_t resolve);

/* As file_open_regular. The result may be duplicated, closed, and given to the functions here and
 * to file_cached_status, file_read_at and file_read_all; nothing else can read it. */
int guarded_open(int directory, const char *path, uint64_t resolve, struct stat *status);
/* The same for what was found already. Takes `handle`, which may be a negative errno. */
int guarded_reopen(int handle, struct stat *status);
/* Whether the file server does the reading of that result. */
bool guarded_is_remote(int fd);
/* 1 if the filesystem may stop answering, 0 if not. */
int guarded_has_server(int fd);

int guarded_stat(int fd, struct stat *status);
/* `flags` may be O_NOFOLLOW. */
int guarded_stat_path(const char *path, uint64_t flags, struct stat *status);
/* The magic number of the filesystem. */
int64_t guarded_filesystem_type(int fd);
/* As realpath, which allocates the result. */
char *guarded_real_path(const char *path);
/* The path of a file that may be named as a command is: here, or else on PATH. The caller frees it.
 */
char *guarded_find_program(const char *name);
/* Ends `target` with a zero. */
int guarded_read_link(int handle, char *target, size_t size);

/* Calls `visit` with each name in the folder but "." and "..", and its DT_ type, while that returns
 * true. */
int guarded_list(const char *path, bool (*visit)(void *closure, const char *name, unsigned type),
		 void *closure);
