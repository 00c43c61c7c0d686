/* The folders of debug files that the user named, and then the system's. For one thread. */
#pragma once

#include "binary/contents.h"

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

struct debug_dirs;

/* `paths` ends with NULL, may be NULL, and is copied. */
struct debug_dirs *debug_dirs__new(const char *const *paths);
void debug_dirs__free(struct debug_dirs *dirs);
/* Fails, and logs why, unless each of `paths` is a folder that can be read. */
int debug_dirs_check(const char *const *paths);

/* Ends with NULL. */
const char *const *debug_dirs__paths(const struct debug_dirs *dirs);

/*
 * The path of file number `index` among those with that build id anywhere below the user's folders,
 * whatever its name; NULL past the last. Valid until the next call. The folders are listed on
 * first need, and again when that was long ago; in a hurry, only their first thousand files.
 */
const char *debug_dirs__file(struct debug_dirs *dirs, const char *build_id, size_t index,
			     bool is_hurried);
