/* Loading a folder of profiles as one. */
#pragma once

#include "profile/profile.h"

/* `profile` is new. Opens only the files that `period` may need. Logs failures and warnings. */
int folder__load(const char *path, struct profile_period period, struct profile *profile);
