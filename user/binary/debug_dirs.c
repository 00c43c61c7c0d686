#include "binary/debug_dirs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>

#include "base/clock.h"
#include "base/guarded_file.h"
#include "base/log.h"
#include "base/string_pool.h"

#define LISTING_LIFE (300 * SECOND)

enum {
	MOST_LISTED = 50000,
	MOST_LISTED_IN_A_HURRY = 1000,
};

struct debug_dirs {
	VECTOR(char *) paths; /* The user's, the system's, and NULL. */
	struct string_pool strings;
	struct table files; /* From a build id and an index to a path, as ids of strings. */
	uint64_t listed_at;
};

struct debug_dirs *debug_dirs__new(const char *const *paths)
{
	struct debug_dirs *dirs = NEW(struct debug_dirs);

	for (; paths && *paths; paths++)
		vector_push(&dirs->paths, string_copy(*paths));
	vector_push(&dirs->paths, string_copy(SYSTEM_DEBUG_DIR));
	vector_push(&dirs->paths, NULL);
	return dirs;
}

void debug_dirs__free(struct debug_dirs *dirs)
{
	vector_for_each(path, &dirs->paths)
		free(*path);
	vector_free(&dirs->paths);
	string_pool__free(&dirs->strings);
	table__free(&dirs->files);
	free(dirs);
}

int debug_dirs_check(const char *const *paths)
{
	for (; paths && *paths; paths++) {
		DIR *folder = opendir(*paths);

		if (!folder)
			return log_error(
				-errno,
				"cannot read the debug folder %s: %m. Give --debug-dir a folder that holds debug files.",
				*paths);
		closedir(folder);
	}
	return 0;
}

const char *const *debug_dirs__paths(const struct debug_dirs *dirs)
{
	return (const char *const *)dirs->paths.items;
}

static void list_file(struct debug_dirs *dirs, const char *path)
{
	AUTO_CLOSE int fd = guarded_open(AT_FDCWD, path, 0, NULL);
	AUTO(elf_layout__free) struct elf_layout layout = { 0 };
	size_t index = 0;

	if (fd < 0 || elf_layout__read(&layout, fd) || !layout.build_id[0])
		return;
	const uint32_t id = string_pool__intern(&dirs->strings, layout.build_id);

	while (table__get(&dirs->files, id, index))
		index++;
	table__put(&dirs->files, id, index, string_pool__intern(&dirs->strings, path));
}

struct listing {
	struct debug_dirs *dirs;
	VECTOR(char *) folders; /* Still to be listed. */
	const char *folder;
	size_t count, most;
};

static bool list_entry(void *closure, const char *name, unsigned type)
{
	struct listing *listing = closure;
	AUTO_FREE char *path = string_format("%s/%s", listing->folder, name);
	struct stat status;

	if (type == DT_UNKNOWN && guarded_stat_path(path, O_NOFOLLOW, &status) == 0)
		type = IFTODT(status.st_mode);
	/* Files under .build-id are opened by name. */
	if (type != DT_DIR)
		list_file(listing->dirs, path);
	else if (strcmp(name, ".build-id") != 0)
		vector_push(&listing->folders, TAKE(path));
	return ++listing->count <= listing->most;
}

static void list_folder(struct debug_dirs *dirs, const char *path, size_t most)
{
	struct listing listing = { .dirs = dirs, .most = most };

	vector_push(&listing.folders, string_copy(path));
	while (listing.folders.count) {
		AUTO_FREE char *folder = listing.folders.items[--listing.folders.count];

		listing.folder = folder;
		if (listing.count <= most)
			guarded_list(folder, list_entry, &listing);
	}
	vector_free(&listing.folders);
	if (listing.count > MOST_LISTED && !dirs->listed_at)
		log_warning(
			"only the first %d files of %s were searched. Give --debug-dir a smaller folder.",
			MOST_LISTED, path);
}

const char *debug_dirs__file(struct debug_dirs *dirs, const char *build_id, size_t index,
			     bool is_hurried)
{
	if (!index && (!dirs->listed_at || clock_now() - dirs->listed_at > LISTING_LIFE)) {
		string_pool__free(&dirs->strings);
		table__free(&dirs->files);
		for (size_t i = 0; i + 2 < dirs->paths.count; i++)
			list_folder(dirs, dirs->paths.items[i],
				    is_hurried ? MOST_LISTED_IN_A_HURRY : MOST_LISTED);
		dirs->listed_at = clock_now();
	}
	if (!dirs->files.count)
		return NULL;
	const uint32_t path =
		table__get(&dirs->files, string_pool__intern(&dirs->strings, build_id), index);

	return path ? string_pool__get(&dirs->strings, path) : NULL;
}
