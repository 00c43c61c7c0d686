#include "cli/profile_output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/memory.h"
#include "cli/invoker.h"

static int refuse(const char *path)
{
	return log_error(-errno, "cannot write %s: %m. Choose another file with -o.", path);
}

/* Such names must be written through, not replaced. */
static bool is_stream(const char *path, const struct stat *status)
{
	return S_ISCHR(status->st_mode) || S_ISFIFO(status->st_mode) ||
	       strcmp(path, "/dev/stdout") == 0 ||
	       strncmp(path, "/dev/fd/", strlen("/dev/fd/")) == 0;
}

static int open_stream(struct profile_output *output)
{
	struct invoker user = { .uid = geteuid() };
	struct stat status;

	/* Signals are blocked by now, so nothing may wait for a reader. */
	output->fd = open(output->path, O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	if (output->fd < 0 && errno == ENXIO)
		return log_error(-ENXIO,
				 "cannot write %s: nothing reads it. Start its reader first.",
				 output->path);
	if (output->fd < 0 || fstat(output->fd, &status) || fcntl(output->fd, F_SETFL, 0))
		return refuse(output->path);
	invoker__find(&user);
	if (S_ISFIFO(status.st_mode) && status.st_uid != geteuid() && status.st_uid != user.uid)
		return log_error(
			-EPERM,
			"cannot write %s: it is another user's pipe. Choose another file with -o.",
			output->path);
	return 0;
}

int profile_output__open(struct profile_output *output, const char *path)
{
	struct stat status;
	struct invoker user;
	const bool exists = stat(path, &status) == 0;

	*output = (struct profile_output){ .path = path, .fd = -1 };
	if (exists && is_stream(path, &status))
		return open_stream(output);
	if (exists && !S_ISREG(status.st_mode))
		return log_error(-EISDIR, "cannot write %s: it is %s. Give -o a file's name.", path,
				 S_ISDIR(status.st_mode) ? "a directory" : "not a regular file");
	if (!*path || (!exists && errno != ENOENT))
		return refuse(path);

	AUTO_FREE char *temporary = string_format("%s.XXXXXX", path);

	output->fd = mkostemp(temporary, O_CLOEXEC);
	if (output->fd < 0)
		return refuse(path);
	output->temporary = TAKE(temporary);
	if (invoker__find(&user) && fchown(output->fd, user.uid, user.gid) != 0)
		log_warning("cannot give %s to %s: %m.", path, user.name);
	return 0;
}

int profile_output__publish(struct profile_output *output)
{
	AUTO_FREE char *old = string_format("%s.old", output->path);
	AUTO_FREE char *temporary = TAKE(output->temporary);

	if (!temporary || ((rename(output->path, old) == 0 || errno == ENOENT) &&
			   rename(temporary, output->path) == 0))
		return 0;
	return log_error(-errno, "cannot keep %s as %s: %m. The new profile is in %s instead.",
			 output->path, old, temporary);
}

void profile_output__close(struct profile_output *output)
{
	if (output->temporary)
		unlink(output->temporary);
	free(TAKE(output->temporary));
	cleanup_close(&output->fd);
}
