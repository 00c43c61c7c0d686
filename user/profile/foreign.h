/* Files that are mistaken for profiles, known by their first bytes. */
#pragma once

#include <stdbool.h>

/*
 * What the file at `path` is and what to do with it, as words that follow its name and lack their
 * full stop. NULL if it is of no known kind; otherwise the caller frees it.
 */
char *foreign_file_explain(const char *path);
/* Whether it is compressed or an archive, and its contents or else its name are a profile's. */
bool foreign_file_is_packed_profile(const char *path);
