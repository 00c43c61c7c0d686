/* Names a loaded profile anew, from debug files that have turned up since it was recorded. */
#pragma once

#include "profile/profile.h"

/*
 * Looks for each module's build id in `debug_dirs`, which ends with NULL and may be NULL, and then,
 * for modules without source lines, in the system's debug folder and on debuginfod's servers.
 * A location never loses names. Fails, and logs why, only if a folder cannot be read.
 */
int profile__rename(struct profile *profile, const char *const *debug_dirs);
