/*
 * The source files that a profile's frames name: below the user's folders, at the recorded path, or
 * from debuginfod. For one thread.
 *
 * The paths are untrusted, and the reader may be root. So only regular text files of up to 16 MiB
 * are read, and outside the user's folders only those whose mode lets everyone read them.
 */
#pragma once

#include "profile/profile.h"

struct source_text {
	const char *path;    /* Where it was read, or NULL if it could not be. */
	const char *problem; /* Why not, as the end of a sentence that begins with its name. */
	bool may_differ;     /* It was written after the program was built or recorded. */
	VECTOR(const char *) lines; /* Untrusted bytes, without their line ends. */
};

/* Numbered from 1. NULL if it has no such line. */
static inline const char *source_text__line(const struct source_text *text, uint32_t line)
{
	return line && line <= text->lines.count ? text->lines.items[line - 1] : NULL;
}

struct source_texts;

/* Fails, and logs why, unless each of `dirs` is a folder that can be read. */
int source_dirs_check(const char *const *dirs);

/* `dirs` are --source-dir's; the list ends with NULL, and may be NULL. Both must outlive it. */
struct source_texts *source_texts__new(const struct profile *profile, const char *const *dirs);
/* Accepts NULL. */
void source_texts__free(struct source_texts *texts);

/* The `file` of a frame in that module. Never NULL; it is read once, and lives as long as `texts`.
 */
const struct source_text *source_texts__find(struct source_texts *texts, uint32_t module,
					     const char *file);
