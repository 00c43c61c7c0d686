#include "naming/source_text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>

#include "base/clock.h"
#include "base/guarded_file.h"
#include "base/log.h"
#include "base/string_pool.h"
#include "binary/debug_links.h"
#include "naming/downloads.h"

#define LARGEST_FILE (16 * MIB)
#define MOST_BYTES (512 * MIB) /* Of all files and their lists of lines. */

struct entry {
	struct source_text text;
	struct buffer bytes;
};

struct source_texts {
	const struct profile *profile;
	const char *const *dirs;
	struct string_pool strings;
	struct table entries; /* By module and the id of the file's name. */
	size_t bytes;
	struct downloads *downloads;
	bool sought_servers;
};

int source_dirs_check(const char *const *dirs)
{
	for (; dirs && *dirs; dirs++) {
		DIR *folder = opendir(*dirs);

		if (!folder)
			return log_error(
				-errno,
				"cannot read the source folder %s: %m. Give --source-dir a folder that holds the sources.",
				*dirs);
		closedir(folder);
	}
	return 0;
}

struct source_texts *source_texts__new(const struct profile *profile, const char *const *dirs)
{
	struct source_texts *texts = NEW(struct source_texts);

	texts->profile = profile;
	texts->dirs = dirs;
	return texts;
}

void source_texts__free(struct source_texts *texts)
{
	if (!texts)
		return;
	table_for_each(slot, &texts->entries) {
		struct entry *entry = table_entry__pointer(slot);

		vector_free(&entry->text.lines);
		buffer__free(&entry->bytes);
		free(entry);
	}
	table__free(&texts->entries);
	string_pool__free(&texts->strings);
	downloads__free(texts->downloads);
	free(texts);
}

static uint64_t written_at(const struct stat *status)
{
	return MAX(status->st_mtim.tv_sec, 0) * SECOND + status->st_mtim.tv_nsec;
}

/* When the module's sources were last known to be as it has them, in Unix nanoseconds. */
static uint64_t built_at(const struct profile *profile, const struct profile_module *module)
{
	/* A script may be written while the recording goes on, and then run. */
	const uint64_t recorded = profile->start_unix_ns + (profile->end - profile->start);
	struct stat status;

	if (module->kind != MODULE_FILE || guarded_stat_path(module->path, 0, &status))
		return recorded;
	return MIN(written_at(&status), recorded);
}

static void split_lines(struct entry *entry)
{
	char *rest = buffer__string(&entry->bytes);

	for (char *line; (line = strsep(&rest, "\n")) && (rest || *line);) {
		const size_t length = strlen(line);

		if (length && line[length - 1] == '\r')
			line[length - 1] = 0;
		vector_push(&entry->text.lines, line);
	}
}

/* Why the file is no use, or NULL if `bytes` now holds it. */
static const char *read_text(const struct source_texts *texts, int fd, struct buffer *bytes)
{
	const int64_t type = guarded_filesystem_type(fd);

	/* Reading the kernel's own files can block, or take from them what others wait for. */
	if (type == PROC_SUPER_MAGIC || type == SYSFS_MAGIC || type == TRACEFS_MAGIC ||
	    type == DEBUGFS_MAGIC)
		return "is not a source file";
	if (texts->bytes > MOST_BYTES)
		return "was not read, since the other source files take 512 MiB";
	const int error = file_read_all(fd, LARGEST_FILE, bytes);

	if (error)
		return error == -EFBIG ? "is larger than 16 MiB" : "cannot be read";
	return strlen(buffer__string(bytes)) < bytes->size ? "is not text" : NULL;
}

/* Replaces what the entry has, if the file can be used. */
static bool take_file(struct source_texts *texts, struct entry *entry, int fd, const char *path)
{
	struct buffer bytes = { 0 };
	const char *problem = read_text(texts, fd, &bytes);

	texts->bytes += bytes.size;
	if (problem) {
		entry->text.problem = entry->text.path ? NULL : problem;
		buffer__free(&bytes);
		return false;
	}
	vector_free(&entry->text.lines);
	buffer__free(&entry->bytes);
	*entry = (struct entry){ { .path = string_pool__keep(&texts->strings, path) }, bytes };
	split_lines(entry);
	texts->bytes += entry->text.lines.count * sizeof(char *);
	return true;
}

/* Whoever may write in a folder can link to any file from there, which the user has not chosen. */
static bool is_within(const char *dir, const char *name, const struct stat *status)
{
	AUTO_CLOSE int folder = guarded_find(AT_FDCWD, dir, O_DIRECTORY, 0);
	AUTO_CLOSE int file =
		folder < 0 ? folder : guarded_find(folder, name + 1, 0, RESOLVE_BENEATH);
	struct stat found;

	return file >= 0 && guarded_stat(file, &found) == 0 && file_is_same(&found, status);
}

/* `name` begins with a slash, unless `dir` is "", which is for none of the user's folders. */
static void try_path(struct source_texts *texts, struct entry *entry, const char *dir,
		     const char *name, uint64_t built)
{
	AUTO_FREE char *path = string_format("%s%s", dir, name);
	struct stat status;
	AUTO_CLOSE int fd = entry->text.path ? -EEXIST : guarded_open(AT_FDCWD, path, 0, &status);

	if (fd == -EACCES)
		entry->text.problem = "may not be read by this user";
	else if (fd == -EINVAL)
		entry->text.problem = "is not a regular file";
	else if (fd >= 0 && !(status.st_mode & S_IROTH) && !(*dir && is_within(dir, name, &status)))
		entry->text.problem = "is private; to show it, give its folder to --source-dir";
	else if (fd >= 0 && take_file(texts, entry, fd, path))
		entry->text.may_differ = written_at(&status) > built;
}

/* Without "." and "..", so that it stays within a folder. Each part follows a slash. */
static char *plain_path(const char *path)
{
	AUTO_FREE char *copy = string_copy(path);
	struct buffer plain = { 0 };

	for (char *rest = copy, *part; (part = strsep(&rest, "/"));) {
		if (strcmp(part, "..") == 0)
			while (plain.size && plain.bytes[--plain.size] != '/')
				;
		else if (*part && strcmp(part, ".") != 0)
			buffer__format(&plain, "/%s", part);
	}
	return buffer__string(&plain);
}

/* A folder may stand for any part of the path, so the longest end of it that exists is taken. */
static void try_dirs(struct source_texts *texts, struct entry *entry, const char *file,
		     uint64_t built)
{
	AUTO_FREE char *plain = plain_path(file);

	for (const char *end = plain; end && *end; end = strchr(end + 1, '/'))
		for (const char *const *dir = texts->dirs; dir && *dir; dir++)
			try_path(texts, entry, *dir, end, built);
}

static void try_servers(struct source_texts *texts, struct entry *entry, const char *build_id,
			const char *file)
{
	if (!is_build_id(build_id) || *file != '/')
		return;
	if (!texts->sought_servers)
		texts->downloads = downloads__new(NULL, NULL);
	texts->sought_servers = true;
	AUTO_CLOSE int fd = downloads__fetch(texts->downloads, FETCH_SOURCE, build_id, file);

	/* A fresh download is left at its end. */
	if (fd >= 0 && lseek(fd, 0, SEEK_SET) == 0)
		take_file(texts, entry, fd, file);
}

const struct source_text *source_texts__find(struct source_texts *texts, uint32_t module,
					     const char *file)
{
	const struct profile_module *owner = &texts->profile->modules.items[module];
	const uint32_t name = string_pool__intern(&texts->strings, file);
	struct entry *entry = table__get_pointer(&texts->entries, module, name);

	if (entry)
		return &entry->text;
	entry = NEW(struct entry);
	entry->text.problem = "was not found; give its folder to --source-dir";
	table__put_pointer(&texts->entries, module, name, entry);
	if (!*file || strlen(file) >= PATH_MAX)
		return &entry->text;
	const uint64_t built = built_at(texts->profile, owner);

	try_dirs(texts, entry, file, built);
	try_path(texts, entry, "", file, built);
	if (!entry->text.path || entry->text.may_differ)
		try_servers(texts, entry, owner->build_id, file);
	return &entry->text;
}
