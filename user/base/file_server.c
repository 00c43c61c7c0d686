#include "base/file_server.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/table.h"

enum {
	KEPT_FILES = 16,
	KEPT_MILLISECONDS = 1000,
	PRIORITY = -10, /* Rounds wait for it, and have the same. */
	STACK_BYTES = 512 * KIB,
};

union descriptor_space {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

int file_message__send(const struct file_message *message, int socket)
{
	struct iovec parts[] = { { message->head, message->head_size },
				 { message->bytes, message->size } };
	union descriptor_space space = { .bytes = { 0 } };
	const struct msghdr header = { .msg_iov = parts,
				       .msg_iovlen = ARRAY_SIZE(parts),
				       .msg_control = &space,
				       .msg_controllen = message->fd < 0 ? 0 : sizeof(space) };

	space.header.cmsg_len = CMSG_LEN(sizeof(int));
	space.header.cmsg_level = SOL_SOCKET;
	space.header.cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(&space.header), &message->fd, sizeof(int));
	return sendmsg(socket, &header, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? -errno : 0;
}

int file_message__receive(struct file_message *message, int socket)
{
	struct iovec parts[] = { { message->head, message->head_size },
				 { message->bytes, message->size } };
	union descriptor_space space;
	struct msghdr header = { .msg_iov = parts,
				 .msg_iovlen = ARRAY_SIZE(parts),
				 .msg_control = &space,
				 .msg_controllen = sizeof(space) };
	const ssize_t size = recvmsg(socket, &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);

	message->fd = -1;
	if (size <= 0)
		return size ? -errno : -EPIPE;
	if (CMSG_FIRSTHDR(&header))
		memcpy(&message->fd, CMSG_DATA(&space.header), sizeof(int));
	return header.msg_flags & MSG_CTRUNC ? -EMFILE : 0;
}

/* Opening a file anew for each read would empty its cache, under the program that runs it too. */
static __thread struct {
	uint64_t versions[KEPT_FILES];
	int fds[KEPT_FILES];
	size_t opened;
} kept;

static int open_kept(int handle)
{
	struct stat status;
	const int error = file_cached_status(handle, &status);

	if (error)
		return error;
	const uint64_t facts[] = { status.st_dev, status.st_ino, status.st_size,
				   timespec_ns(status.st_ctim) };
	const uint64_t version = hash_bytes(facts, sizeof(facts));

	for (size_t i = 0; i < MIN(kept.opened, KEPT_FILES); i++)
		if (kept.versions[i] == version)
			return kept.fds[i];
	const int fd = file_reopen(handle);
	const size_t slot = kept.opened % KEPT_FILES;

	if (fd < 0)
		return fd;
	if (kept.opened++ >= KEPT_FILES)
		close(kept.fds[slot]);
	kept.versions[slot] = version;
	kept.fds[slot] = fd;
	return fd;
}

static void close_kept(void)
{
	for (size_t i = 0; i < MIN(kept.opened, KEPT_FILES); i++)
		close(kept.fds[i]);
	kept.opened = 0;
}

static int64_t or_errno(int64_t result)
{
	return result < 0 ? -errno : result;
}

static int64_t read_file(const struct file_call *call, int handle, void *bytes)
{
	const int fd = open_kept(handle);
	const int64_t size =
		fd < 0 ? fd : or_errno(pread(fd, bytes, call->size, (off_t)call->offset));
	struct stat status;

	return size >= 0 && fstat(fd, &status) != 0 ? -errno : size;
}

static int64_t list_folder(const struct file_call *call, int handle, void *bytes)
{
	AUTO_CLOSE int fd = openat(handle, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0 || lseek(fd, (off_t)call->offset, SEEK_SET) < 0)
		return -errno;
	return or_errno(getdents64(fd, bytes, call->size));
}

int64_t file_call__make(const struct file_call *call, int fd, void *bytes)
{
	struct statfs filesystem;
	struct stat status;

	switch (call->operation) {
	case FILE_FIND:
		return or_errno(syscall(SYS_openat2, fd < 0 ? AT_FDCWD : fd, call->path, &call->how,
					sizeof(call->how)));
	case FILE_REFRESH:
		return or_errno(fstat(fd, &status));
	case FILE_TYPE:
		return fstatfs(fd, &filesystem) == 0 ? filesystem.f_type : -errno;
	case FILE_READ:
		return read_file(call, fd, bytes);
	case FILE_READ_LINK:
		return or_errno(readlinkat(fd, "", bytes, call->size));
	case FILE_LIST:
		return list_folder(call, fd, bytes);
	}
	return -EINVAL;
}

static int answer(int socket)
{
	char bytes[FILE_CALL_MOST_BYTES];
	struct file_call call = { 0 };
	struct file_message request = { .head = &call, .head_size = sizeof(call) };
	const int error = file_message__receive(&request, socket);
	AUTO_CLOSE int fd = request.fd;

	if (error && error != -EMFILE)
		return error;
	int64_t result = error ?: file_call__make(&call, fd, bytes);
	AUTO_CLOSE int found = result >= 0 && call.operation == FILE_FIND ? (int)result : -1;

	return file_message__send(&(struct file_message){ &result, bytes, sizeof(result),
							  result > 0 ? MIN(result, call.size) : 0,
							  found },
				  socket);
}

static void *serve(void *argument)
{
	struct pollfd socket = { .fd = (int)(intptr_t)argument, .events = POLLIN };

	for (int error = 0; !error;) {
		if (poll(&socket, 1, kept.opened ? KEPT_MILLISECONDS : -1) > 0)
			error = answer(socket.fd);
		else
			close_kept();
	}
	close(socket.fd);
	close_kept();
	return NULL;
}

/* If it hangs, it must hold nothing that others wait for, such as the end of a pipe. */
static void leave_parent(int control)
{
	struct rlimit files;
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	dup2(control, 0);
	close_range(1, UINT_MAX, 0);
	prctl(PR_SET_NAME, "bpfthr-files");
	if (getpriority(PRIO_PROCESS, 0) == 0)
		setpriority(PRIO_PROCESS, 0, PRIORITY);
	if (getrlimit(RLIMIT_NOFILE, &files) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
}

void file_server__run(int control)
{
	pthread_attr_t attributes;

	leave_parent(control);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	for (;;) {
		char nothing;
		struct file_message message = { .head = &nothing, .head_size = 1 };
		pthread_t thread;

		poll(&(struct pollfd){ .fd = 0, .events = POLLIN }, 1, -1);
		const int error = file_message__receive(&message, 0);

		if (error && error != -EAGAIN && error != -EMFILE)
			_exit(EXIT_SUCCESS);
		if (message.fd >= 0 &&
		    pthread_create(&thread, &attributes, serve, (void *)(intptr_t)message.fd) != 0)
			close(message.fd);
	}
}
