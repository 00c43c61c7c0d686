/* Loading a folder of profiles, or several folders and files, as one. */
#pragma once

#include "profile/profile.h"

bool is_folder(const char *path);

/*
 * `profile` is new. Opens only the files that `period` may need. A file that cannot be read is left
 * out of a folder, but is a failure if it is one of `paths`. Logs failures and warnings.
 */
int folder__load(const char *const *paths, size_t count, struct profile_period period,
		 struct profile *profile);
