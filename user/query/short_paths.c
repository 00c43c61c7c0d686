#include "query/short_paths.h"

#include <string.h>

#include "base/text.h"

void short_paths__free(struct short_paths *paths)
{
	table__free(&paths->paths);
	table__free(&paths->ends);
}

const char *path_end(const char *path, size_t parts)
{
	for (const char *at = path + strlen(path); at > path; at--)
		if (at[-1] == '/' && *at && !--parts)
			return at;
	return path;
}

size_t path_least_parts(const char *path)
{
	return 1 + text_starts_with(path_end(path, 1), "__");
}

static uint64_t hash_of_end(const char *path, size_t parts)
{
	const char *end = path_end(path, parts);

	return hash_bytes(end, strlen(end));
}

void short_paths__add(struct short_paths *paths, const char *path)
{
	if (table__get(&paths->paths, (uintptr_t)path, 0))
		return;
	table__put(&paths->paths, (uintptr_t)path, 0, true);
	for (size_t parts = 1; parts <= MOST_PATH_PARTS; parts++)
		++*table__slot(&paths->ends, hash_of_end(path, parts), parts);
}

const char *short_paths__find(const struct short_paths *paths, const char *path)
{
	for (size_t parts = path_least_parts(path); parts <= MOST_PATH_PARTS; parts++)
		if (table__get(&paths->ends, hash_of_end(path, parts), parts) <= 1)
			return path_end(path, parts);
	return path;
}
