#include "profile/folder.h"

#include <dirent.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/log.h"
#include "profile/foreign.h"
#include "profile/merger.h"
#include "profile/series.h"
#include "profile/tables.h"

/* How far a file's samples may lie outside what its name and the next one's say. */
#define NAME_SLACK (5 * SECOND)

enum {
	MOST_OPEN_FILES = 256
};

struct candidate {
	char *path;
	bool was_named;	       /* By the user, so it may not be left out. */
	struct time_span span; /* By the wall clock; it holds all of the file, perhaps loosely. */
	uint32_t series;
	uint32_t input; /* Which of the paths it is of. Each folder numbers its own series. */
	uint64_t size;
	struct file_header header;
};

struct folder {
	struct buffer title;	      /* Its path, or all of them. */
	struct profile_period period; /* Neither side is open. */
	VECTOR(struct candidate) candidates;
	size_t passed_over;	 /* Profiles outside the period, */
	struct time_span starts; /* and when they start. */
	int error;		 /* Why the last profile that was left out could not be read. */
};

static void folder__free(struct folder *folder)
{
	vector_for_each(candidate, &folder->candidates)
		free(candidate->path);
	vector_free(&folder->candidates);
	buffer__free(&folder->title);
}

bool is_folder(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static int list(struct folder *folder, const char *path, uint32_t input)
{
	DIR *directory = opendir(path);

	if (!directory)
		return source__log_failure(path, -errno);
	for (const struct dirent *entry; (errno = 0, entry = readdir(directory));) {
		struct candidate candidate = { .span = { 0, END_OF_TIME }, .input = input };
		struct series_name name;

		if (entry->d_type == DT_DIR)
			continue;
		if (series_name__parse(entry->d_name, &name)) {
			candidate.span.first = name.start_unix_ns;
			candidate.series = name.series;
		}
		candidate.path = string_format("%s/%s", path, entry->d_name);
		vector_push(&folder->candidates, candidate);
	}
	const int error = -errno;

	closedir(directory);
	return error ? source__log_failure(path, error) : 0;
}

static bool is_wanted(struct folder *folder, struct time_span span, uint64_t slack)
{
	if (span.first - MIN(span.first, slack) < folder->period.until &&
	    span.last >= folder->period.since - MIN(folder->period.since, slack))
		return true;
	folder->passed_over++;
	time_span__include(&folder->starts, span.first);
	return false;
}

/* A file has ended before the period if a later one of its series has begun by then. */
static void bound_by_successors(struct folder *folder)
{
	AUTO(table__free) struct table latest = { 0 };

	vector_for_each(candidate, &folder->candidates) {
		if (!candidate->span.first ||
		    candidate->span.first + NAME_SLACK >= folder->period.since)
			continue;
		uint64_t *start = table__slot(&latest, candidate->series, candidate->input);

		*start = MAX(*start, candidate->span.first);
	}
	vector_for_each(candidate, &folder->candidates) {
		const uint64_t start = table__get(&latest, candidate->series, candidate->input);

		if (candidate->span.first && candidate->span.first < start)
			candidate->span.last = start;
	}
}

/* Other files, and those deleted since the listing, are left out in silence. */
static int leave_out(struct folder *folder, const struct candidate *candidate, int error)
{
	const char *path = candidate->path;

	if (candidate->was_named)
		return source__log_failure(path, error);
	if ((error == FORMAT_FOREIGN && !foreign_file_is_packed_profile(path)) ||
	    error == -EINVAL || error == -ENOENT || error == -ELOOP)
		return 0;
	AUTO_FREE char *kind = error == FORMAT_FOREIGN ? foreign_file_explain(path) : NULL;

	folder->error = error;
	log_warning("left out %s: %s.", path, kind ?: source__explain(error));
	return 0;
}

/* Narrows the span to what the file's two ends say. */
static int peek(struct candidate *candidate)
{
	struct stat status;
	AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, candidate->path, 0, &status);
	const int error = fd < 0 ? fd : file_header__read(fd, &candidate->header);

	if (error)
		return error;
	const uint64_t offset = candidate->header.unix_offset_ns;
	const uint64_t last_written = timespec_ns(status.st_mtim) + NAME_SLACK;
	const bool is_rotated = candidate->span.first;
	struct time_span span;

	candidate->size = status.st_size;
	candidate->span = (struct time_span){ candidate->header.start + offset, END_OF_TIME };
	if (end_mark__read(fd, &candidate->header, &span) == 0)
		candidate->span = (struct time_span){ span.first + offset, span.last + offset };
	/* What a crash left is not read for every later period. The clock is not set within it. */
	else if (is_rotated && last_written > candidate->span.first)
		candidate->span.last = last_written;
	return 0;
}

/* By the wall clock. Of the copies of one file, the longest comes first, and is the one kept. */
static int compare_candidates(const void *first, const void *second)
{
	const struct candidate *left = first, *right = second;

	return COMPARE(left->header.start + left->header.unix_offset_ns,
		       right->header.start + right->header.unix_offset_ns)
		       ?: COMPARE(left->header.recording_id, right->header.recording_id)
			  ?: COMPARE(right->size, left->size) ?: strcmp(left->path, right->path);
}

/* Keeps the candidates that the period may need. */
static int choose(struct folder *folder)
{
	size_t kept = 0;
	int failure = 0;

	bound_by_successors(folder);
	vector_for_each(candidate, &folder->candidates) {
		const bool is_near = !failure && is_wanted(folder, candidate->span, NAME_SLACK);
		const int error = is_near ? peek(candidate) : 0;

		if (error)
			failure = leave_out(folder, candidate, error);
		if (is_near && !error && is_wanted(folder, candidate->span, 0))
			folder->candidates.items[kept++] = *candidate;
		else
			free(candidate->path);
	}
	folder->candidates.count = kept;
	vector_sort(&folder->candidates, compare_candidates);
	return failure;
}

/* The oldest files stay open, since they are the ones that a daemon may delete meanwhile. */
static size_t files_to_keep_open(void)
{
	return MIN(sysconf(_SC_OPEN_MAX) / 4, MOST_OPEN_FILES);
}

static void note_mixture(struct profile *profile, const struct profile *part)
{
	if (profile->file_count &&
	    (strcmp(profile->recording.target, part->recording.target) != 0 ||
	     strcmp(profile->recording.host, part->recording.host) != 0) &&
	    *profile->recording.target && *part->recording.target)
		tables__add_note(
			profile,
			string_pool__keep(
				&profile->storage->strings,
				"The files are of different targets or hosts. All are counted, but only the last is named."));
}

static int merge_file(struct folder *folder, const char *path, struct merger *merger)
{
	struct string_pool *strings = &merger->profile->storage->strings;
	AUTO(tables__free) struct profile part = { 0 };
	const int fd = file_open_regular(AT_FDCWD, path, 0, NULL);

	if (fd < 0)
		return fd;
	tables__init(&part, strings);
	struct loader *loader = loader__new(path, fd, folder->period, &part, strings);
	const int error = loader__read_all(loader);
	const struct time_span span = { part.start_unix_ns,
					part.start_unix_ns + (part.end - part.start) };

	if (merger->profile->file_count >= files_to_keep_open())
		close(take_fd(&loader->source.fd));
	/* Only now is it known where a file without an end mark ends. */
	if (!error && is_wanted(folder, span, 0)) {
		note_mixture(merger->profile, &part);
		merger__add(merger, loader);
	}
	loader__free(loader);
	return error;
}

static int merge(struct folder *folder, struct profile *profile)
{
	AUTO(merger__free) struct merger merger = { .profile = profile };
	const struct candidate *previous = NULL;

	vector_for_each(candidate, &folder->candidates) {
		const char *path = candidate->path;

		if (previous &&
		    memcmp(&previous->header, &candidate->header, sizeof(previous->header)) == 0) {
			log_warning("left out %s: it is a copy of %s.", path,
				    previous->input == candidate->input ? basename(previous->path)
									: previous->path);
			continue;
		}
		const int error = merge_file(folder, path, &merger);

		if (error == -EMFILE || error == -ENFILE)
			return source__log_failure(path, error);
		if (merger__is_too_large(&merger))
			return source__log_failure(buffer__string(&folder->title),
						   FORMAT_TOO_LARGE);
		if (error && leave_out(folder, candidate, error))
			return error;
		if (!error)
			previous = candidate;
	}
	return 0;
}

struct clock_text {
	char text[32];
};

static struct clock_text local_time(uint64_t unix_ns)
{
	const time_t seconds = (time_t)(unix_ns / SECOND);
	struct clock_text result = { 0 };
	struct tm fields;

	strftime(result.text, sizeof(result.text), "%F %T", localtime_r(&seconds, &fields));
	return result;
}

static int explain_nothing(struct folder *folder)
{
	if (folder->error)
		return log_error(folder->error, "none of the profiles in %s could be read.",
				 buffer__string(&folder->title));
	if (!folder->passed_over)
		return log_error(-ENOENT,
				 "%s holds no profile. Name the folder that `bpfthr daemon "
				 "--dir` writes to.",
				 buffer__string(&folder->title));
	return log_error(-ENOENT,
			 "%s has nothing from that period: its files begin from %s to %s. "
			 "Choose a period within that.",
			 buffer__string(&folder->title), local_time(folder->starts.first).text,
			 local_time(folder->starts.last).text);
}

static int add_input(struct folder *folder, const char *path, uint32_t input)
{
	buffer__format(&folder->title, "%s%s", input ? " + " : "", path);
	if (is_folder(path))
		return list(folder, path, input);
	vector_push(&folder->candidates, (struct candidate){ .path = string_copy(path),
							     .was_named = true,
							     .input = input,
							     .span = { 0, END_OF_TIME } });
	return 0;
}

static bool has_candidate_of(const struct folder *folder, uint32_t input)
{
	vector_for_each(candidate, &folder->candidates)
		if (candidate->input == input)
			return true;
	return false;
}

int folder__load(const char *const *paths, size_t count, struct profile_period period,
		 struct profile *profile)
{
	AUTO(folder__free)
	struct folder folder = {
		.period = { period.since, period.until ?: END_OF_TIME },
		.starts = { END_OF_TIME, 0 },
	};
	int error = 0;

	for (size_t i = 0; !error && i < count; i++)
		error = add_input(&folder, paths[i], i);
	error = error ?: choose(&folder) ?: merge(&folder, profile);
	if (error || !profile->file_count)
		return error ?: explain_nothing(&folder);
	for (size_t i = 0; i < count; i++)
		if (!has_candidate_of(&folder, i))
			log_warning("nothing was read from %s: it has no profile%s.", paths[i],
				    period.since || period.until ? " from that period" : "");
	return 0;
}
