#include "container/state_file.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/openat2.h>

#include "base/clock.h"
#include "base/guarded_file.h"
#include "base/memory.h"
#include "base/table.h"
#include "base/vector.h"
#include "container/documents.h"

#define LARGEST_DOCUMENT (4 * MIB)
#define MOST_NAMES 4096
#define LONGEST_TICK (20 * MILLISECOND) /* Of the clock that dates files, with a margin. */

int state_file_open(const char *folder, const char *path)
{
	AUTO_CLOSE int directory = guarded_find(AT_FDCWD, folder, O_DIRECTORY, 0);

	return directory < 0 ? directory : guarded_open(directory, path, RESOLVE_BENEATH, NULL);
}

static uint64_t version_of(const struct stat *status)
{
	const uint64_t facts[] = { status->st_dev, status->st_ino, status->st_size,
				   timespec_ns(status->st_ctim) };

	return hash_bytes(facts, sizeof(facts)) ?: 1;
}

uint64_t state_path_version(const char *path)
{
	struct stat status;

	return guarded_stat_path(path, O_NOFOLLOW, &status) == 0 ? version_of(&status) : 0;
}

uint64_t state_file_version(const char *folder, const char *path)
{
	AUTO_FREE char *whole = string_format("%s/%s", folder, path);

	return state_path_version(whole);
}

uint64_t state_folder_version(const char *folder)
{
	const uint64_t now = clock_read(CLOCK_REALTIME);
	struct stat status;

	if (guarded_stat_path(folder, 0, &status) != 0)
		return 0;
	/* Another change within the same tick would leave its time as it is. */
	return now - timespec_ns(status.st_ctim) < LONGEST_TICK ? now : version_of(&status);
}

json_t *state_file_load(const char *folder, const char *path)
{
	AUTO_CLOSE int fd = state_file_open(folder, path);
	AUTO(buffer__free) struct buffer text = { 0 };

	if (fd < 0 || file_read_all(fd, LARGEST_DOCUMENT, &text) != 0)
		return NULL;
	return document_parse(text.bytes, text.size);
}

static bool add_folder(void *closure, const char *name, unsigned type)
{
	struct folder_names *names = closure;

	if (names->count < MOST_NAMES && (type == DT_DIR || type == DT_UNKNOWN) && *name != '.')
		vector_push(names, string_copy(name));
	return names->count < MOST_NAMES;
}

void folder_names__read(struct folder_names *names, const char *folder, const char *path)
{
	AUTO_FREE char *whole = string_format("%s/%s", folder, path);

	guarded_list(whole, add_folder, names);
}

void folder_names__free(struct folder_names *names)
{
	vector_for_each(name, names)
		free(*name);
	vector_free(names);
}
