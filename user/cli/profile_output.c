#include "cli/profile_output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>

#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"
#include "profile/chunk_reader.h"
#include "session/invoker.h"

/* For a profile whose folder has gone. */
#define LAST_RESORT "/var/tmp/bpfthr.data"

static int refuse(const char *path, int error)
{
	const bool full = error == -ENOSPC || error == -EDQUOT || error == -EFBIG;

	return log_error(error, "cannot write %s: %s. %s another file with -o.", path,
			 strerror(-error), full ? "Make room, or choose" : "Choose");
}

static bool is_open_as(int fd, const struct stat *file)
{
	struct stat status;

	return fstat(fd, &status) == 0 && file_is_same(&status, file);
}

static bool is_named(int fd, const char *path)
{
	struct stat status;

	return lstat(path, &status) == 0 && is_open_as(fd, &status);
}

int profile_output__claim_stdout(struct profile_output *output)
{
	struct stat status;

	if (stat(output->path, &status) != 0 || S_ISCHR(status.st_mode))
		return 0;
	if (is_open_as(STDERR_FILENO, &status))
		return log_error(
			-EINVAL,
			"cannot write %s: standard error goes there too, and messages would damage the profile. Send them elsewhere.",
			output->path);
	if (!is_open_as(STDOUT_FILENO, &status))
		return 0;
	output->stdout_fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (output->stdout_fd < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
		return refuse(output->path, -errno);
	return 0;
}

/* As /dev/fd/3 does. Such a name must be written through, not replaced. */
static bool names_descriptor(const char *path)
{
	AUTO_FREE char *whole = string_copy(path), *parent = string_copy(path);
	AUTO_CLOSE int folder = open(dirname(parent), O_PATH | O_DIRECTORY | O_CLOEXEC);
	AUTO_CLOSE int fd = file_open_regular(folder, basename(whole), RESOLVE_NO_MAGICLINKS, NULL);

	return fd == -ELOOP;
}

/* Why a profile may not go there, or NULL. */
static const char *fault_of_stream(int fd, const struct stat *status)
{
	struct invoker user = { .uid = geteuid() };

	invoker__find(&user);
	if (S_ISFIFO(status->st_mode) && status->st_uid != geteuid() && status->st_uid != user.uid)
		return "it is another user's pipe";
	if (S_ISREG(status->st_mode) && status->st_size)
		return "it is not empty, and a profile cannot be appended";
	return isatty(fd) ? "it is a terminal, and a profile is binary" : NULL;
}

static int open_stream(struct profile_output *output)
{
	AUTO_CLOSE int claimed = take_fd(&output->stdout_fd);
	AUTO_FREE char *path = claimed < 0 ? string_copy(output->path)
					   : string_format("/proc/self/fd/%d", claimed);
	struct stat status;
	/* Signals are blocked by now, so nothing may wait for a reader. */
	const int fd = output->writer_fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);

	if (fd < 0 && errno == ENXIO)
		return log_error(-ENXIO,
				 "cannot write %s: nothing reads it. Start its reader first.",
				 output->path);
	if (fd < 0 || fstat(fd, &status) || fcntl(fd, F_SETFL, 0))
		return refuse(output->path, -errno);
	const char *fault = fault_of_stream(fd, &status);

	return fault ? log_error(-EPERM, "cannot write %s: %s. Choose another file with -o.",
				 output->path, fault)
		     : 0;
}

/* False if a writer has the lock. Readers' locks, and filesystems with none, are no obstacle. */
static bool lock(int fd)
{
	struct flock other = { .l_type = F_RDLCK };

	return fcntl(fd, F_OFD_SETLK, &(struct flock){ .l_type = F_WRLCK }) == 0 ||
	       fcntl(fd, F_OFD_GETLK, &other) != 0 || other.l_type == F_UNLCK;
}

/* Makes a locked file whose name begins with `path`. The caller frees `*name` either way. */
static int create_beside(const char *path, char **name)
{
	struct invoker user;

	*name = string_format("%s.XXXXXX", path);
	const int fd = mkostemp(*name, O_CLOEXEC);

	if (fd < 0)
		return -errno;
	lock(fd);
	if (invoker__find(&user) && fchown(fd, user.uid, user.gid) != 0)
		log_warning("cannot give %s to %s: %m.", path, user.name);
	return fd;
}

int profile_output__open(struct profile_output *output)
{
	const char *path = output->path;
	struct stat status;
	const int missing = stat(path, &status) == 0 ? 0 : -errno;

	if (output->stdout_fd >= 0 ||
	    (!missing &&
	     (S_ISCHR(status.st_mode) || S_ISFIFO(status.st_mode) || names_descriptor(path))))
		return open_stream(output);
	if (!missing && !S_ISREG(status.st_mode))
		return log_error(-EISDIR, "cannot write %s: it is %s. Give -o a file's name.", path,
				 S_ISDIR(status.st_mode) ? "a directory" : "not a regular file");
	if (!*path || (missing && missing != -ENOENT))
		return refuse(path, missing);
	output->earlier_fd = open(path, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (output->earlier_fd >= 0 && !lock(output->earlier_fd))
		return log_error(
			-EBUSY,
			"cannot write %s: another recorder is writing it. Wait for that one, or choose another file with -o.",
			path);
	output->fd = create_beside(path, &output->name);
	output->is_draft = output->fd >= 0;
	const int error = output->fd < 0 ? output->fd : file_check_room(output->fd);

	if (error)
		return refuse(path, error);
	output->writer_fd = fcntl(output->fd, F_DUPFD_CLOEXEC, 0);
	return output->writer_fd < 0 ? refuse(path, -errno) : 0;
}

static bool is_finished_profile(int fd)
{
	struct file_header header;
	struct time_span span;

	return fd >= 0 && file_header__read(fd, &header) == 0 &&
	       end_mark__read(fd, &header, &span) == 0;
}

/* What a failed recording left must not take the place of the last good profile. */
static int set_earlier_aside(const char *path)
{
	AUTO_FREE char *old = string_format("%s.old", path);
	AUTO_FREE char *unfinished = string_format("%s.unfinished", path);
	AUTO_CLOSE int earlier = file_open_regular(AT_FDCWD, path, 0, NULL);
	AUTO_CLOSE int older = file_open_regular(AT_FDCWD, old, 0, NULL);
	const bool spares_old =
		earlier >= 0 && !is_finished_profile(earlier) && is_finished_profile(older);

	if (earlier >= 0 && lseek(earlier, 0, SEEK_END) == 0)
		return unlink(path) == 0 ? 0 : -errno;
	if (rename(path, spares_old ? unfinished : old) != 0)
		return errno == ENOENT ? 0 : -errno;
	if (spares_old)
		log_info("%s was not a finished profile, so it is kept as %s, and %s stays.", path,
			 unfinished, old);
	return 0;
}

/* Gives the file its proper name, if that is free. */
static int take_path(struct profile_output *output)
{
	if (renameat2(AT_FDCWD, output->name, AT_FDCWD, output->path, RENAME_NOREPLACE) != 0) {
		/* NFS has no such renaming. */
		if (errno != EINVAL || link(output->name, output->path) != 0)
			return -errno;
		unlink(output->name);
	}
	free(output->name);
	output->name = string_copy(output->path);
	return 0;
}

/* Another recorder may have started at the same moment. */
static bool may_displace(const struct profile_output *output)
{
	struct stat status;

	if (output->earlier_fd >= 0)
		return is_named(output->earlier_fd, output->path);
	return lstat(output->path, &status) == 0 &&
	       (S_ISLNK(status.st_mode) || access(output->path, W_OK) != 0);
}

void profile_output__publish(struct profile_output *output)
{
	if (!output->is_draft)
		return;
	output->is_draft = false;
	const int error =
		(may_displace(output) ? set_earlier_aside(output->path) : 0) ?: take_path(output);

	if (output->earlier_fd >= 0)
		close(take_fd(&output->earlier_fd));
	if (error)
		log_warning("cannot take the name %s: %s. The profile goes to %s instead.",
			    output->path,
			    error == -EEXIST ? "another recorder or program has just done so"
					     : strerror(-error),
			    output->name);
}

static bool store_beside(struct profile_output *output, const char *path)
{
	free(output->name);
	AUTO_CLOSE int fd = create_beside(path, &output->name);
	off_t offset = 0;
	ssize_t copied = -1;

	while (fd >= 0 && (copied = sendfile(fd, output->fd, &offset, GIB)) > 0)
		continue;
	if (copied < 0 && fd >= 0)
		unlink(output->name);
	return copied == 0;
}

/* The open file still has all that was written, whatever became of its name. */
static bool find_again(struct profile_output *output)
{
	AUTO_FREE char *link = string_format("/proc/self/fd/%d", output->fd);
	AUTO_FREE char *moved = realpath(link, NULL);

	if (moved && is_named(output->fd, moved)) {
		log_warning("%s was moved during the recording, and is now %s.", output->name,
			    moved);
		free(output->name);
		output->name = TAKE(moved);
		return true;
	}
	if (store_beside(output, output->path))
		take_path(output);
	else if (!store_beside(output, LAST_RESORT))
		return false;
	log_warning(
		"%s was deleted or replaced during the recording, so the profile is stored again as %s.",
		output->path, output->name);
	return true;
}

const char *profile_output__finish(struct profile_output *output,
				   const struct profile_totals *totals)
{
	const bool is_file = output->fd >= 0;

	if (totals->error)
		log_failure(
			"cannot write %s: %s. It holds what was recorded until then; make room, or choose another file with -o.",
			output->name ?: output->path, strerror(-totals->error));
	else if (is_file && !is_finished_profile(output->fd))
		log_failure(
			"another program wrote over %s during the recording, so the profile is damaged. Record again, into another file.",
			output->name);
	else if (is_file && !is_named(output->fd, output->name) && !find_again(output))
		log_failure(
			"%s was deleted during the recording, and there is no room to store it again. Record again, into another file.",
			output->path);
	else
		return output->name ?: output->path;
	return NULL;
}

void profile_output__close(struct profile_output *output)
{
	if (output->is_draft)
		unlink(output->name);
	free(TAKE(output->name));
	cleanup_close(&output->fd);
	cleanup_close(&output->writer_fd);
	cleanup_close(&output->earlier_fd);
	cleanup_close(&output->stdout_fd);
}
