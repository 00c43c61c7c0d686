/* For runtimes that know a place in a source only by its character: where the sources' lines end.
 */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#include "base/table.h"
#include "base/vector.h"

/* A zeroed table is of a source that could not be read. */
struct line_ends {
	VECTOR(uint32_t) at;
	uint32_t length; /* How many characters it knows of. */
};

void line_ends__free(struct line_ends *table);
/* From 1; 0 if it is not known. */
uint32_t line_ends__line_at(const struct line_ends *table, uint32_t character);

/* The latest few. Zeroed, it is empty. */
struct line_cache {
	struct table by_key;
	size_t bytes;
	uint64_t paid_until;
};

/* Sources are read while the rings fill, so only so many characters a second may be. */
bool line_cache__may_read(struct line_cache *tables, uint64_t characters);
/* NULL if it is not there. It lasts until the next is added. */
const struct line_ends *line_cache__find(const struct line_cache *tables, uint64_t program,
					 uint64_t source);
/* Takes the table's contents. */
const struct line_ends *line_cache__add(struct line_cache *tables, uint64_t program,
					uint64_t source, struct line_ends *table);
void line_cache__free(struct line_cache *tables);

/* How to reach one program's sources. Whatever is read there may have changed since the sample. */
struct source_access {
	struct line_cache *tables;
	uint64_t program; /* Its serial. */
	int32_t pid;	  /* -1 if it has ended. By now the id may be another's. */
	/* As origin__open, among the program's files. */
	int (*open)(const void *closure, const char *path, struct stat *status);
	const void *closure;
};
