/*
 * The process that makes the calls which a filesystem may never answer, and the messages that it
 * takes. It is a process since a thread that waits for FUSE cannot be ended, even by SIGKILL, and
 * since closing a file waits too. base/file_client.h is the other side.
 */
#pragma once

#include <limits.h>
#include <linux/openat2.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/macros.h"

#define FILE_CALL_MOST_BYTES (64 * KIB)

/* Each is about an O_PATH descriptor, and no other kind ever leaves the server. */
enum file_operation {
	FILE_FIND,	/* Gives a descriptor for `path`, from that folder. */
	FILE_REFRESH,	/* Brings the status that the kernel has cached up to date. */
	FILE_TYPE,	/* Gives the magic number of its filesystem. */
	FILE_READ,	/* As pread, and then as FILE_REFRESH. */
	FILE_READ_LINK, /* As readlinkat. */
	FILE_LIST,	/* As getdents64, from `offset`. */
};

struct file_call {
	enum file_operation operation;
	uint32_t size; /* Of the bytes that may come back. */
	uint64_t offset;
	struct open_how how;
	char path[PATH_MAX];
};

/* What a socket carries: a head, bytes that follow it, and a descriptor or -1. */
struct file_message {
	void *head, *bytes;
	size_t head_size, size;
	int fd;
};

/* Neither waits. The second fills in `fd`, and gives -EPIPE once the other side has closed. */
int file_message__send(const struct file_message *message, int socket);
int file_message__receive(struct file_message *message, int socket);

/* Makes the call in this thread. Gives its result, or a negative errno. */
int64_t file_call__make(const struct file_call *call, int fd, void *bytes);

/* For a new process. Each message on `control` brings a socket, whose calls a thread of its own
 * answers with their results. It exits when `control` closes. */
_Noreturn void file_server__run(int control);
