#include "daemon/archive.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/statvfs.h>

#include "base/file.h"
#include "base/log.h"
#include "base/vector.h"
#include "profile/chunk_reader.h"

#define RECOUNT_INTERVAL (3600 * SECOND)

enum {
	DEFAULT_MAX_BYTES = GIB,
	DEFAULT_DISK_SHARE = 10, /* One part in so many, as are the next. */
	FILE_SHARE = 8,
	NEARLY_FULL_SHARE = 20,
	LARGEST_FILE = 64 * MIB,
	/* Not st_blocks, which on XFS includes what is set aside for an open file to grow into. */
	USUAL_BLOCK_SIZE = 4 * KIB,
};

struct stored_file {
	char *name;
	uint64_t bytes;
	int64_t closed_at; /* On CLOCK_BOOTTIME, so that setting the wall clock ages nothing. */
};

struct archive {
	const struct archive_options *options;
	int fd;				  /* Of the folder, which is also the lock. */
	VECTOR(struct stored_file) files; /* Oldest first. */
	uint64_t counted_at;
	bool failed_to_delete;
	struct archive_status status;
};

const char *archive_error_text(int error)
{
	return error == ARCHIVE_TAKEN ? "another bpfthr daemon is using the folder"
				      : strerror(-error);
}

/* Gives 1 if the folder is new. */
static int make_folders(const char *path)
{
	AUTO_FREE char *parent = string_copy(path);
	size_t length = strlen(parent);

	while (length > 1 && parent[length - 1] == '/')
		parent[--length] = 0;
	for (size_t i = 1; i < length; i++) {
		if (parent[i] != '/')
			continue;
		parent[i] = 0;
		mkdir(parent, 0755);
		parent[i] = '/';
	}
	if (mkdir(path, 0700) == 0)
		return 1;
	return errno == EEXIST ? 0 : -errno;
}

static int lock_folder(const struct archive_options *options)
{
	const int made = make_folders(options->path);

	if (made < 0)
		return made;
	AUTO_CLOSE int fd =
		open(options->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC | (made ? O_NOFOLLOW : 0));

	if (fd < 0)
		return -errno;
	if (flock(fd, LOCK_EX | LOCK_NB) != 0)
		return errno == EWOULDBLOCK ? ARCHIVE_TAKEN : -errno;
	if (made && fchown(fd, options->owner, options->group) != 0)
		log_warning("cannot give %s to the user who ran sudo: %m.", options->path);
	return take_fd(&fd);
}

static void remember(struct archive *archive, const char *name, uint64_t size, int64_t closed_at)
{
	const uint64_t blocks = MAX((size + USUAL_BLOCK_SIZE - 1) / USUAL_BLOCK_SIZE, 1);
	const struct stored_file file = { .name = string_copy(name),
					  .bytes = blocks * USUAL_BLOCK_SIZE,
					  .closed_at = closed_at };

	vector_push(&archive->files, file);
	archive->status.bytes += file.bytes;
}

static void forget_all(struct archive *archive)
{
	vector_for_each(file, &archive->files)
		free(file->name);
	archive->files.count = 0;
	archive->status.bytes = 0;
}

/* By its name and its first bytes. An empty one is what a crash left. */
static bool is_own_file(const struct archive *archive, const char *name, struct stat *status)
{
	struct series_name parsed;
	struct file_header header;

	if (!series_name__parse(name, &parsed) ||
	    fstatat(archive->fd, name, status, AT_SYMLINK_NOFOLLOW) != 0 ||
	    !S_ISREG(status->st_mode))
		return false;
	AUTO_CLOSE int fd = file_open_regular(archive->fd, name, 0, NULL);

	return fd >= 0 && (!status->st_size || file_header__read(fd, &header) != FORMAT_FOREIGN);
}

static int compare_ages(const void *first, const void *second)
{
	const struct stored_file *left = first, *right = second;

	return COMPARE(left->closed_at, right->closed_at) ?: strcmp(left->name, right->name);
}

static int find_earlier_files(struct archive *archive)
{
	AUTO_CLOSE int fd = openat(archive->fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *listing = fd < 0 ? NULL : fdopendir(fd);
	struct stat status;

	if (!listing)
		return -errno;
	take_fd(&fd);
	const uint64_t unix_now = clock_read(CLOCK_REALTIME), now = clock_read(CLOCK_BOOTTIME);

	for (const struct dirent *entry; (entry = readdir(listing));) {
		if (!is_own_file(archive, entry->d_name, &status))
			continue;
		const uint64_t age = unix_now - MIN(unix_now, timespec_ns(status.st_mtim));

		remember(archive, entry->d_name, status.st_size, (int64_t)(now - age));
	}
	closedir(listing);
	vector_sort(&archive->files, compare_ages);
	archive->counted_at = clock_now();
	return 0;
}

struct disk {
	uint64_t size, available; /* A size of 0 is unknown. */
};

static struct disk disk_of(const struct archive *archive)
{
	struct statvfs status;

	if (fstatvfs(archive->fd, &status) != 0)
		return (struct disk){ 0 };
	return (struct disk){ status.f_blocks * status.f_frsize,
			      status.f_bavail * status.f_frsize };
}

static void choose_limits(struct archive *archive)
{
	const uint64_t share = disk_of(archive).size / DEFAULT_DISK_SHARE;
	struct archive_status *status = &archive->status;

	status->max_bytes = archive->options->max_bytes ?: MIN(share ?: GIB, DEFAULT_MAX_BYTES);
	status->file_bytes = MIN(status->max_bytes / FILE_SHARE, LARGEST_FILE);
}

/* Takes up the folder that the path names now, in place of any other. */
static int enter_folder(struct archive *archive)
{
	const int fd = lock_folder(archive->options);

	if (fd < 0)
		return fd;
	cleanup_close(&archive->fd);
	archive->fd = fd;
	forget_all(archive);
	choose_limits(archive);
	const int error = find_earlier_files(archive);

	/* So that the next file tries again. */
	if (error)
		close(take_fd(&archive->fd));
	return error;
}

int archive__open(const struct archive_options *options, struct archive **archive)
{
	struct archive *opened = NEW(struct archive);

	*opened = (struct archive){ .options = options, .fd = -1 };
	const int error = enter_folder(opened);

	if (!error) {
		*archive = opened;
		return 0;
	}
	archive__close(opened);
	if (error == ARCHIVE_TAKEN)
		return log_error(error,
				 "another bpfthr daemon is already using %s. Stop it, or "
				 "choose another --dir.",
				 options->path);
	return log_error(error, "cannot use the folder %s: %s. Choose another --dir.",
			 options->path, strerror(-error));
}

void archive__close(struct archive *archive)
{
	if (!archive)
		return;
	forget_all(archive);
	vector_free(&archive->files);
	cleanup_close(&archive->fd);
	free(archive);
}

/* The folder may have been deleted, moved away or mounted over. */
static int follow_path(struct archive *archive)
{
	struct stat held, named;

	if (fstat(archive->fd, &held) == 0 && stat(archive->options->path, &named) == 0 &&
	    file_is_same(&held, &named))
		return 0;
	return enter_folder(archive);
}

static int prepare_file(const struct archive *archive, int fd)
{
	const struct archive_options *options = archive->options;
	struct stat folder;

	if (fstat(archive->fd, &folder) == 0 && folder.st_uid == options->owner &&
	    fchown(fd, options->owner, options->group) != 0)
		log_debug("cannot give a file away: %m");
	return file_check_room(fd);
}

int archive__create(struct archive *archive, const char *name)
{
	int error = follow_path(archive);

	if (error)
		return error;
	AUTO_CLOSE int fd =
		openat(archive->fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0)
		return -errno;
	error = prepare_file(archive, fd);
	if (error)
		archive__discard(archive, name);
	return error ?: take_fd(&fd);
}

int archive__add(struct archive *archive, const char *name, int fd)
{
	/* A failing disk often takes every write, and says so only here. */
	const int error = fdatasync(fd) == 0 ? 0 : -errno;
	struct stat written, named;

	/* If the folder was replaced by a copy meanwhile, the copy's file is counted already. */
	if (fstat(fd, &written) == 0 &&
	    fstatat(archive->fd, name, &named, AT_SYMLINK_NOFOLLOW) == 0 &&
	    file_is_same(&written, &named))
		remember(archive, name, written.st_size, (int64_t)clock_read(CLOCK_BOOTTIME));
	return error;
}

void archive__discard(struct archive *archive, const char *name)
{
	unlinkat(archive->fd, name, 0);
}

/* Forgets the files that someone else has deleted. */
static void recount(struct archive *archive)
{
	size_t kept = 0;

	vector_for_each(file, &archive->files) {
		if (faccessat(archive->fd, file->name, F_OK, 0) == 0 || errno != ENOENT) {
			archive->files.items[kept++] = *file;
			continue;
		}
		archive->status.bytes -= file->bytes;
		free(file->name);
	}
	archive->files.count = kept;
	archive->counted_at = clock_now();
}

static uint64_t allowed_bytes(const struct archive *archive)
{
	const struct archive_status *status = &archive->status;
	const struct disk disk = disk_of(archive);
	const uint64_t reserve = disk.size / NEARLY_FULL_SHARE;
	const uint64_t allowed = status->max_bytes - 2 * status->file_bytes;

	/* History is given up for a disk that these files fill, not for one that others do. */
	if (disk.available < reserve && status->bytes > disk.size / 2)
		return MIN(allowed, status->bytes - 2 * reserve);
	return allowed;
}

static bool delete_file(struct archive *archive, const struct stored_file *file)
{
	const int error = unlinkat(archive->fd, file->name, 0) == 0 ? 0 : errno;

	if (error && error != ENOENT) {
		if (!archive->failed_to_delete)
			log_warning("cannot delete %s/%s: %s. The folder may outgrow its limits.",
				    archive->options->path, file->name, strerror(error));
		archive->failed_to_delete = true;
		return false;
	}
	archive->status.deleted_files += !error;
	archive->status.bytes -= file->bytes;
	return true;
}

uint64_t archive__prune(struct archive *archive)
{
	if (clock_now() - archive->counted_at >= RECOUNT_INTERVAL)
		recount(archive);
	const uint64_t allowed = allowed_bytes(archive);
	const uint64_t now = clock_read(CLOCK_BOOTTIME), max_age = archive->options->max_age_ns;
	uint64_t next = RECOUNT_INTERVAL;
	size_t kept = 0;

	vector_for_each(file, &archive->files) {
		const uint64_t age = now - file->closed_at;
		/* The newest stays whatever its size, or nothing could ever be read. */
		const bool crowds =
			archive->status.bytes > allowed && file != vector_last(&archive->files);

		if ((age >= max_age || crowds) && delete_file(archive, file)) {
			free(file->name);
			continue;
		}
		if (age < max_age)
			next = MIN(next, max_age - age);
		archive->files.items[kept++] = *file;
	}
	archive->files.count = kept;
	return next;
}

struct archive_status archive__status(const struct archive *archive)
{
	struct archive_status status = archive->status;

	status.files = archive->files.count;
	return status;
}
