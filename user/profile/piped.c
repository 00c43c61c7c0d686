#include "profile/piped.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"
#include "profile/format.h"

#define MOST_PIPED_BYTES (2 * GIB)

enum {
	PIECE_SIZE = 64 * KIB
};

/* -1 if it names none. */
static int descriptor_of(const char *path)
{
	uint64_t fd;

	if (strcmp(path, "/dev/stdin") == 0)
		return STDIN_FILENO;
	if ((text_starts_with(path, "/dev/fd/") || text_starts_with(path, "/proc/self/fd/")) &&
	    units_parse_count(basename(path), &fd) && fd <= INT32_MAX)
		return (int)fd;
	return -1;
}

static bool begins_as_profile(int fd)
{
	char magic[MAGIC_SIZE];

	return file_read_at(fd, 0, magic, sizeof(magic)) == 0 &&
	       memcmp(magic, FORMAT_MAGIC, sizeof(magic)) == 0;
}

/* Of anything but a profile, only enough to tell what it is. */
static int copy_stream(int from, int to)
{
	AUTO_FREE char *piece = memory_new(PIECE_SIZE, 1);

	for (uint64_t total = 0; total <= MOST_PIPED_BYTES;) {
		const ssize_t size = read(from, piece, PIECE_SIZE);
		const int error = size < 0 ? -errno : file_write_all(to, piece, size);

		if (error || !size)
			return error;
		total += size;
		if (total >= PIECE_SIZE && !begins_as_profile(to))
			return 0;
	}
	return -EFBIG;
}

int piped_profile_make_seekable(const char *path)
{
	const int fd = descriptor_of(path);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) != 0 || S_ISREG(status.st_mode) || S_ISDIR(status.st_mode))
		return 0;
	if (isatty(fd))
		return log_error(
			-EINVAL,
			"cannot read %s: it is a terminal. Pipe a profile in, or name a file.",
			path);
	AUTO_CLOSE int copy = memfd_create("profile", MFD_CLOEXEC);
	const int error = copy < 0 ? -errno : copy_stream(fd, copy) ?: dup2(copy, fd) < 0 ? -errno : 0;

	if (!error)
		return 0;
	return log_error(
		error, "cannot read %s: %s. Save the profile to a file first.", path,
		error == -EFBIG
			? "it is larger than 2 GiB, the limit for a profile read from a pipe"
			: strerror(-error));
}
