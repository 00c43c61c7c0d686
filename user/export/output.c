#include "export/output.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <linux/openat2.h>
#include <stdbool.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"
#include "profile/chunk_reader.h"

struct output {
	const char *path;
	char *destination; /* With links resolved. NULL when writing in place. */
	char *draft;	   /* The name beside it from which the file is renamed. */
	bool draft_exists;
	int fd;
	int error; /* The first; stdio would forget its cause. */
	FILE *stream;
};

static ssize_t write_out(void *cookie, const char *bytes, size_t size)
{
	struct output *output = cookie;

	if (!output->error)
		output->error = file_write_all(output->fd, bytes, size);
	return output->error ? 0 : (ssize_t)size;
}

static int fail(const struct output *output, int error)
{
	const bool full = error == -ENOSPC || error == -EDQUOT || error == -EFBIG;

	return log_error(error, "cannot write %s: %s. %s another place with -o.",
			 strcmp(output->path, "-") ? output->path : "the output", strerror(-error),
			 full ? "Make room, or choose" : "Choose");
}

/* The draft has no name until it is whole, where the filesystem can do that. */
static int open_draft(struct output *output, char *destination, mode_t mode)
{
	AUTO_FREE char *copy = string_copy(destination);
	const char *directory = dirname(copy);

	output->destination = destination;
	output->draft = string_format("%s/.bpfthr-%d-%" PRIx64, directory, getpid(), clock_now());
	if (access("/proc/self/fd", F_OK) == 0)
		output->fd = open(directory, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
	if (output->fd < 0) {
		output->fd = open(output->draft, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
		output->draft_exists = output->fd >= 0;
	}
	return output->fd < 0 ? -errno : 0;
}

/* As /dev/stdout does: whoever opened that file expects the output there, not in a successor. */
static bool names_descriptor(const char *path)
{
	AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path, RESOLVE_NO_MAGICLINKS, NULL);

	return fd == -ELOOP;
}

static int open_file(struct output *output)
{
	const char *path = output->path;
	struct stat status;

	if (stat(path, &status) != 0)
		return errno == ENOENT && *path ? open_draft(output, string_copy(path), 0666)
						: -errno;
	if (!S_ISREG(status.st_mode) || names_descriptor(path)) {
		output->fd = open(path, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);
		return output->fd < 0 ? -errno : 0;
	}
	AUTO_FREE char *destination = access(path, W_OK) == 0 ? realpath(path, NULL) : NULL;
	struct stat resolved;

	if (!destination || lstat(destination, &resolved) != 0)
		return -errno;
	/* realpath, unlike stat, would follow a link that another user has just put in /tmp. */
	if (!file_is_same(&resolved, &status))
		return -ESTALE;
	return open_draft(output, TAKE(destination), status.st_mode & 0666);
}

static int open_standard_output(struct output *output)
{
	output->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	return output->fd < 0 ? -errno : 0;
}

static bool is_profile(const char *path)
{
	AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path, 0, NULL);
	struct file_header header;

	return fd >= 0 && file_header__read(fd, &header) != FORMAT_FOREIGN &&
	       lseek(fd, 0, SEEK_END) >= (off_t)strlen(FORMAT_MAGIC);
}

int output__open(const char *path, struct output **result)
{
	AUTO(output__cleanup) struct output *output = NEW(struct output);

	*output = (struct output){ .path = path, .fd = -1 };
	const bool standard = strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;

	if (is_profile(standard ? "/proc/self/fd/1" : path))
		return log_error(
			-EEXIST,
			"%s is a profile, which this would destroy. Choose another name with -o; to read a profile, use -i.",
			standard ? "standard output" : path);
	const int error = standard ? open_standard_output(output) : open_file(output);

	if (error)
		return fail(output, error);
	output->stream = fopencookie(output, "w", (cookie_io_functions_t){ .write = write_out });
	if (!output->stream)
		memory_exhausted();
	*result = TAKE(output);
	return 0;
}

void output__free(struct output *output)
{
	if (!output)
		return;
	output->error = -ECANCELED;
	if (output->stream)
		fclose(output->stream);
	cleanup_close(&output->fd);
	if (output->draft_exists)
		unlink(output->draft);
	free(output->draft);
	free(output->destination);
	free(output);
}

FILE *output__stream(struct output *output)
{
	return output->stream;
}

static int publish(struct output *output)
{
	AUTO_FREE char *nameless = string_format("/proc/self/fd/%d", output->fd);

	if (!output->draft_exists &&
	    linkat(AT_FDCWD, nameless, AT_FDCWD, output->draft, AT_SYMLINK_FOLLOW) != 0)
		return -errno;
	output->draft_exists = true;
	/* Network filesystems report a failed write only on closing. */
	if (close(take_fd(&output->fd)) != 0 || rename(output->draft, output->destination) != 0)
		return -errno;
	output->draft_exists = false;
	return 0;
}

int output__commit(struct output *output)
{
	fflush(output->stream);
	if (!output->error && output->destination)
		output->error = publish(output);
	/* A reader that has seen enough is no failure. */
	return output->error && output->error != -EPIPE ? fail(output, output->error) : 0;
}
