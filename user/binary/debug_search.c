#include "binary/debug_search.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/guarded_file.h"
#include "base/log.h"
#include "base/text.h"

#define LARGEST_IN_A_HURRY (32 * MIB)

enum place {
	ON_HOST,
	IN_PROCESS_ROOT,
};

/* One search, which tries paths until it has found what it wants. */
struct attempt {
	const struct debug_search *search;
	debug_file_test *accept;
	void *closure;
	bool prefers_dwarf; /* It goes on after a file that has only symbols. */
	struct debug_file found;
};

void debug_file__close(struct debug_file *file)
{
	binary__put(file->binary);
	free(file->path);
	*file = (struct debug_file){ 0 };
}

static bool is_over(const struct attempt *attempt)
{
	return attempt->found.binary &&
	       (!attempt->prefers_dwarf || binary__has_dwarf(attempt->found.binary));
}

static void warn_of_descriptors(const char *path)
{
	static atomic_bool has_warned;

	if (!atomic_exchange(&has_warned, true))
		log_warning(
			"too many open files to look for the debug files of %s, so names may be missing. Raise the limit (ulimit -n).",
			path);
}

static PRINTF_LIKE(3, 4) void try_path(struct attempt *attempt, enum place place,
				       const char *format, ...)
{
	char path[PATH_MAX];
	struct binary *binary;
	va_list arguments;

	va_start(arguments, format);
	const int length = vsnprintf(path, sizeof(path), format, arguments);

	va_end(arguments);
	if (is_over(attempt) || length >= (int)sizeof(path))
		return;
	const int fd = place == ON_HOST ? guarded_open(AT_FDCWD, path, 0, NULL)
					: origin__open(&attempt->search->origin, path, NULL);

	if (fd == -EMFILE || fd == -ENFILE)
		warn_of_descriptors(attempt->search->path);
	if (fd < 0 || binary__open(fd, &binary))
		return;
	if ((attempt->found.binary && !binary__has_dwarf(binary)) ||
	    !attempt->accept(binary, attempt->closure)) {
		log_debug("%s is not a debug file of this build of %s", path,
			  attempt->search->path);
		binary__put(binary);
		return;
	}
	debug_file__close(&attempt->found);
	attempt->found = (struct debug_file){ binary, string_copy(path), place == IN_PROCESS_ROOT };
}

/* For "%.*s". */
static int directory_length(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? (int)(slash - path) : 0;
}

/* Whether it stays within a folder that it is appended to. */
static bool is_contained(const char *path)
{
	return *path == '/' && !strstr(path, "/../");
}

static void try_build_id(struct attempt *attempt, const char *id)
{
	struct debug_dirs *dirs = attempt->search->dirs;
	const char *path;

	if (!is_build_id(id))
		return;
	for (const char *const *dir = debug_dirs__paths(dirs); *dir; dir++)
		try_path(attempt, ON_HOST, "%s/.build-id/%.2s/%s.debug", *dir, id, id + 2);
	for (size_t i = 0; !is_over(attempt) &&
			   (path = debug_dirs__file(dirs, id, i, attempt->search->is_hurried));
	     i++)
		try_path(attempt, ON_HOST, "%s", path);
	try_path(attempt, IN_PROCESS_ROOT, SYSTEM_DEBUG_DIR "/.build-id/%.2s/%s.debug", id, id + 2);
}

/* Where GDB looks for a file of that name. */
static void try_name(struct attempt *attempt, const char *name)
{
	const char *path = attempt->search->path;
	const int length = directory_length(path);

	for (const char *const *dir = debug_dirs__paths(attempt->search->dirs); *dir; dir++) {
		try_path(attempt, ON_HOST, "%s/%s", *dir, name);
		if (is_contained(path))
			try_path(attempt, ON_HOST, "%s%.*s/%s", *dir, length, path, name);
	}
	try_path(attempt, IN_PROCESS_ROOT, "%.*s/%s", length, path, name);
	try_path(attempt, IN_PROCESS_ROOT, "%.*s/.debug/%s", length, path, name);
	try_path(attempt, IN_PROCESS_ROOT, SYSTEM_DEBUG_DIR "%.*s/%s", length, path, name);
}

struct build {
	const char *id;
	struct debug_link link;
	bool is_hurried;
};

static bool is_of_build(struct binary *candidate, void *closure)
{
	const struct build *build = closure;

	if (!binary__has_dwarf(candidate) && !binary__has_symtab(candidate))
		return false;
	if (!*build->id && build->is_hurried && binary__size(candidate) > LARGEST_IN_A_HURRY)
		return false;
	/* Tools that compress or shrink a debug file do not all mend the checksum. */
	return *build->id ? strcmp(build->id, binary__build_id(candidate)) == 0
			  : debug_link__matches(&build->link, candidate);
}

struct debug_file debug_search__file(const struct debug_search *search, const char *build_id,
				     struct binary *binary)
{
	struct build build = { .id = build_id, .is_hurried = search->is_hurried };
	struct attempt attempt = { search, is_of_build, &build, .prefers_dwarf = true };

	try_build_id(&attempt, build_id);
	if (binary && !is_over(&attempt) && debug_link__read(&build.link, binary))
		try_name(&attempt, build.link.name);
	return attempt.found;
}

static bool is_supplement(struct binary *candidate, void *closure)
{
	return supplement_link__matches(closure, candidate);
}

struct debug_file debug_search__supplement(const struct debug_search *search,
					   const struct supplement_link *link,
					   const struct debug_file *user)
{
	struct attempt attempt = { search, is_supplement, (void *)link, .prefers_dwarf = false };
	const size_t system_length = strlen(SYSTEM_DEBUG_DIR);
	const char *path = link->path;

	try_build_id(&attempt, link->id);
	if (*path == '/') {
		if (text_starts_with(path, SYSTEM_DEBUG_DIR) && is_contained(path + system_length))
			for (const char *const *dir = debug_dirs__paths(search->dirs); *dir; dir++)
				try_path(&attempt, ON_HOST, "%s%s", *dir, path + system_length);
		try_path(&attempt, IN_PROCESS_ROOT, "%s", path);
	} else if (user->path) {
		/* It counts from the file itself, not from its link under .build-id. */
		AUTO_FREE char *real = user->in_process_root ? NULL : guarded_real_path(user->path);
		const char *from = real ?: user->path;

		try_path(&attempt, user->in_process_root ? IN_PROCESS_ROOT : ON_HOST, "%.*s/%s",
			 directory_length(from), from, path);
	}
	try_name(&attempt, basename(path));
	return attempt.found;
}

void debug_search__split(const struct debug_search *search, const char *path,
			 debug_file_test *accept, void *closure)
{
	struct attempt attempt = { search, accept, closure, .prefers_dwarf = false };

	if (*path == '/')
		try_path(&attempt, IN_PROCESS_ROOT, "%s", path);
	else
		try_path(&attempt, IN_PROCESS_ROOT, "%.*s/%s", directory_length(search->path),
			 search->path, path);
	try_name(&attempt, basename(path));
	debug_file__close(&attempt.found);
}
