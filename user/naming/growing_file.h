/* A file that a profiled program appends to, and may also rewrite, replace or delete. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "binary/origin.h"

/* How much of a file has been used, with enough to notice that those bytes have changed. */
struct file_mark {
	uint64_t device, inode;
	uint64_t offset;
	uint64_t fingerprint; /* Of the first and the last bytes before the offset. */
	uint64_t size, modified;
};

struct growing_file {
	char *path; /* Its own; NULL while there is none to look for. */
	int fd;	    /* Negative until the file is found. */
	struct file_mark mark;
};

struct file_news {
	uint64_t unread;   /* Bytes after the mark. */
	uint64_t modified; /* By CLOCK_MONOTONIC, roughly. */
	bool rewritten;	   /* The mark went back to the start. */
};

/* Keeps the mark. */
void growing_file__close(struct growing_file *file);

/* Opens the file if need be. One that belongs to another user than the process's or root is not
 * the program's own, and is ignored. */
struct file_news growing_file__poll(struct growing_file *file, const struct origin *origin);
/* Replaces `out` with `size` bytes from the mark on, or with none. */
void growing_file__read(const struct growing_file *file, size_t size, struct buffer *out);
void growing_file__advance(struct growing_file *file, uint64_t bytes);
