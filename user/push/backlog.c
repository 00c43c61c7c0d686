#include "push/backlog.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/file.h"
#include "base/log.h"
#include "base/units.h"

/* A mark is empty, or holds a file's counts in fixed widths, so that one write replaces them. */
enum {
	MARK_DIGITS = 20,
	LONGEST_MARK = (2 * PUSH_LANES + 1) * (MARK_DIGITS + 1),
};

/* Takes `parent`, which may be a negative errno, and gives the same. */
static int descend(int parent, const char *name, bool make)
{
	AUTO_CLOSE int folder = parent;

	if (folder < 0)
		return folder;
	if (make)
		mkdirat(folder, name, 0700);
	const int child = openat(folder, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	return child < 0 ? -errno : child;
}

/* Anew each time, since the daemon's folder may have been replaced. */
static int open_marks_folder(const struct backlog *backlog, bool make)
{
	const int top = open(backlog->directory, O_PATH | O_DIRECTORY | O_CLOEXEC);

	return descend(descend(top < 0 ? -errno : top, "unsent", make), backlog->protocol, make);
}

static int open_mark(const struct backlog *backlog, const char *name)
{
	AUTO_CLOSE int marks = open_marks_folder(backlog, true);

	if (marks < 0)
		return marks;
	const int mark =
		openat(marks, name, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);

	return mark < 0 ? -errno : mark;
}

static struct unsent_file *append(struct backlog *backlog, const char *name)
{
	struct unsent_file *file = NEW(struct unsent_file);

	file->name = string_copy(name);
	vector_push(&backlog->files, file);
	return file;
}

/* `otherwise` if the mark ends first. */
static uint64_t take_count(char **rest, uint64_t otherwise)
{
	uint64_t count;

	return *rest && units_parse_count(strsep(rest, " "), &count) ? count : otherwise;
}

static void resume(struct backlog *backlog, int marks, const char *name)
{
	AUTO(buffer__free) struct buffer mark = { 0 };
	struct unsent_file *file = append(backlog, name);

	file->closed = true;
	if (file_read_path(marks, name, LONGEST_MARK, &mark))
		return;
	char *rest = buffer__string(&mark);

	/* An earlier bpfthr had one lane, and noted only its cells. */
	for (size_t i = 0; i < PUSH_LANES; i++) {
		struct lane_progress *lane = &file->lanes[i];

		lane->next_cell = take_count(&rest, file->lanes[0].next_cell);
		lane->pieces = take_count(&rest, lane->next_cell != 0);
	}
	file->rejected_samples = take_count(&rest, 0);
}

static int is_mark(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

int backlog__open(struct backlog *backlog, const char *directory, const char *protocol)
{
	*backlog = (struct backlog){ .directory = directory, .protocol = protocol };
	AUTO_CLOSE int marks = open_marks_folder(backlog, false);
	struct dirent **entries;

	if (marks == -ENOENT)
		return 0;
	/* The files' names are in order of time. */
	const int count = marks < 0 ? -1 : scandirat(marks, ".", &entries, is_mark, alphasort);

	if (count < 0) {
		const int error = marks < 0 ? marks : -errno;

		return log_error(
			error,
			"cannot read %s/unsent/%s: %s. It must be a folder, not a symbolic link. Fix it or remove it.",
			directory, protocol, strerror(-error));
	}
	for (int i = 0; i < count; i++) {
		resume(backlog, marks, entries[i]->d_name);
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
}

static struct unsent_file *find(const struct backlog *backlog, const char *name)
{
	for (size_t i = backlog->files.count; i-- > 0;) {
		if (strcmp(backlog->files.items[i]->name, name) == 0)
			return backlog->files.items[i];
	}
	return NULL;
}

struct unsent_file *backlog__add(struct backlog *backlog, const char *name)
{
	AUTO_CLOSE int mark = open_mark(backlog, name);
	struct unsent_file *file = find(backlog, name) ?: append(backlog, name);

	file->mark_error = MIN(mark, 0);
	return file;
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
	AUTO(buffer__free) struct buffer text = { 0 };

	for (size_t i = 0; i < PUSH_LANES; i++)
		buffer__format(&text, "%0*" PRIu64 " %0*" PRIu64 " ", MARK_DIGITS,
			       file->lanes[i].next_cell, MARK_DIGITS, file->lanes[i].pieces);
	buffer__format(&text, "%0*" PRIu64, MARK_DIGITS, file->rejected_samples);
	if (mark < 0 || write(mark, text.bytes, text.size) < 0)
		log_debug("cannot record how much of %s has been sent", file->name);
}

void backlog__remove(struct backlog *backlog, struct unsent_file *file)
{
	AUTO_CLOSE int marks = open_marks_folder(backlog, false);
	size_t kept = 0;

	if (marks >= 0)
		unlinkat(marks, file->name, 0);
	vector_for_each(other, &backlog->files) {
		if (*other != file)
			backlog->files.items[kept++] = *other;
	}
	backlog->files.count = kept;
	unsent_file__free(file);
}

static bool is_deleted(const struct backlog *backlog, const struct unsent_file *file)
{
	AUTO_FREE char *path = string_format("%s/%s", backlog->directory, file->name);

	return access(path, F_OK) != 0 && errno == ENOENT;
}

size_t backlog__remove_deleted(struct backlog *backlog, enum backlog_search search)
{
	const size_t before = backlog->files.count;

	for (size_t i = 0; i < backlog->files.count;) {
		struct unsent_file *file = backlog->files.items[i];
		const bool waits = file->closed && !file->being_sent;

		if (waits && is_deleted(backlog, file))
			backlog__remove(backlog, file);
		else if (waits && search == BACKLOG_OLDEST)
			break;
		else
			i++;
	}
	return before - backlog->files.count;
}
