#include "push/backlog.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/file.h"
#include "base/log.h"
#include "base/units.h"

/* A mark is empty, or holds the cells done in this many digits, so one write replaces them. */
enum {
	MARK_DIGITS = 19
};

static int open_mark(const struct backlog *backlog, const char *name)
{
	AUTO_FREE char *path = string_format("%s/%s", backlog->marks, name);

	return open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
}

static struct unsent_file *append(struct backlog *backlog, const char *name)
{
	struct unsent_file *file = NEW(struct unsent_file);

	file->name = string_copy(name);
	vector_push(&backlog->files, file);
	return file;
}

static void resume(struct backlog *backlog, const char *name)
{
	AUTO_FREE char *path = string_format("%s/%s", backlog->marks, name);
	AUTO(buffer__free) struct buffer mark = { 0 };
	struct unsent_file *file = append(backlog, name);

	file->closed = true;
	if (file_read_path(AT_FDCWD, path, MARK_DIGITS, &mark) ||
	    !units_parse_count(buffer__string(&mark), &file->cells_done))
		file->cells_done = 0;
}

static int is_mark(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

static bool make_folder(const char *path)
{
	return mkdir(path, 0700) == 0 || errno == EEXIST;
}

static bool make_folders(const struct backlog *backlog)
{
	AUTO_FREE char *parent = string_format("%s/unsent", backlog->directory);

	return make_folder(parent) && make_folder(backlog->marks);
}

int backlog__open(struct backlog *backlog, const char *directory, const char *protocol)
{
	*backlog = (struct backlog){ directory,
				     .marks = string_format("%s/unsent/%s", directory, protocol) };
	struct dirent **entries;
	/* The files' names are in order of time. */
	const int count = scandir(backlog->marks, &entries, is_mark, alphasort);

	if (count < 0 && errno == ENOENT)
		return 0;
	if (count < 0)
		return log_error(
			-errno,
			"cannot read %s: %m. Make it a folder of this user's, or remove it.",
			backlog->marks);
	for (int i = 0; i < count; i++) {
		resume(backlog, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
	return 0;
}

static void unsent_file__free(struct unsent_file *file)
{
	free(file->name);
	free(file);
}

void backlog__free(struct backlog *backlog)
{
	vector_for_each(file, &backlog->files)
		unsent_file__free(*file);
	vector_free(&backlog->files);
	free(backlog->marks);
}

struct unsent_file *backlog__add(struct backlog *backlog, const char *name)
{
	AUTO_CLOSE int mark = make_folders(backlog) ? open_mark(backlog, name) : -1;

	if (mark < 0)
		log_debug("cannot mark %s as unsent: %m", name);
	for (size_t i = backlog->files.count; i-- > 0;) {
		if (strcmp(backlog->files.items[i]->name, name) == 0)
			return backlog->files.items[i];
	}
	return append(backlog, name);
}

struct unsent_file *backlog__next(const struct backlog *backlog)
{
	vector_for_each(file, &backlog->files) {
		if ((*file)->closed)
			return *file;
	}
	return NULL;
}

size_t backlog__closed_count(const struct backlog *backlog)
{
	size_t count = 0;

	vector_for_each(file, &backlog->files)
		count += (*file)->closed;
	return count;
}

void backlog__save_progress(const struct backlog *backlog, const struct unsent_file *file)
{
	AUTO_CLOSE int mark = open_mark(backlog, file->name);

	if (mark < 0 || dprintf(mark, "%0*" PRIu64, MARK_DIGITS, file->cells_done) < 0)
		log_debug("cannot note how much of %s is sent: %m", file->name);
}

void backlog__remove(struct backlog *backlog, struct unsent_file *file)
{
	AUTO_FREE char *mark = string_format("%s/%s", backlog->marks, file->name);
	size_t kept = 0;

	unlink(mark);
	vector_for_each(other, &backlog->files) {
		if (*other != file)
			backlog->files.items[kept++] = *other;
	}
	backlog->files.count = kept;
	unsent_file__free(file);
}

size_t backlog__remove_deleted(struct backlog *backlog)
{
	size_t count = 0;

	for (struct unsent_file *file; (file = backlog__next(backlog)); count++) {
		AUTO_FREE char *path = string_format("%s/%s", backlog->directory, file->name);

		if (access(path, F_OK) == 0 || errno != ENOENT)
			break;
		backlog__remove(backlog, file);
	}
	return count;
}
