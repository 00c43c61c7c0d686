/* `top` on a terminal. */
#pragma once

#include "view/top/live_profile.h"

struct screen_options {
	live_saver *save;
	bool shares_terminal; /* With a command, whose output has to be painted over. */
};

/* Whether standard input and output are a terminal that can be drawn on. */
bool screen_is_possible(void);
/* For the main thread, before the screen's own starts. */
void screen_prepare(void);

/* Returns, with the terminal restored, once the user quits or the recording ends; at once if the
 * terminal is of an unknown type. Messages are shown at the foot, and repeated afterwards. */
void screen_run(struct live_profile *live, const struct screen_options *options);
