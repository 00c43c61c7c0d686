#include "cli/top_save.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/log.h"
#include "session/invoker.h"

enum {
	MOST_NAMES = 10000
};

static int give_to_invoker(int fd)
{
	struct invoker invoker;

	return invoker__find(&invoker) && fchown(fd, invoker.uid, invoker.gid) != 0 ? -errno : 0;
}

/* Leaves nothing behind if it fails. */
static int copy_to_new_file(int source, int folder, const char *name)
{
	AUTO_CLOSE int fd = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	off_t offset = 0;
	ssize_t copied;

	if (fd < 0)
		return -errno;
	while ((copied = sendfile(fd, source, &offset, GIB)) > 0)
		;
	const int error = copied < 0 ? -errno : give_to_invoker(fd);

	if (error)
		unlinkat(folder, name, 0);
	return error;
}

static int copy_to_new_folder(const int *fds, size_t count, const char *path)
{
	if (mkdir(path, 0700) != 0)
		return -errno;
	AUTO_CLOSE int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	int error = folder < 0 ? -errno : 0;

	for (size_t i = 0; !error && i < count; i++) {
		AUTO_FREE char *name = string_format("part-%03zu.data", i + 1);

		error = copy_to_new_file(fds[i], folder, name);
	}
	return error ?: give_to_invoker(folder);
}

void top_save(const int *fds, size_t count, bool is_all)
{
	for (int number = 1;; number++) {
		AUTO_FREE char *path = string_format("bpfthr-top-%d.data", number);
		const int error = count == 1 ? copy_to_new_file(fds[0], AT_FDCWD, path)
					     : copy_to_new_folder(fds, count, path);

		if (error == -EEXIST && number < MOST_NAMES)
			continue;
		if (error)
			log_failure("cannot save %s: %s. Make room, or run top in another folder.",
				    path, strerror(-error));
		else
			log_info("saved%s; read it with: bpfthr report -i %s",
				 is_all ? "" : " the latest part", path);
		return;
	}
}
