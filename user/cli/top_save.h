/* The `s` key of top. */
#pragma once

#include "view/top/live_profile.h"

/* Copies the files into the working folder under a new name, as one profile or a folder of them,
 * and logs how that went. */
live_saver top_save;
