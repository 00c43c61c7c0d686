/* `top` without a terminal. */
#pragma once

#include "view/page.h"
#include "view/top/live_profile.h"

/* Prints one each second, and one of the whole run once the recording has ended, and then returns.
 * A failure to write asks the recording to end; its errno is the result, not logged. */
int snapshots_run(struct live_profile *live, struct page *page, bool as_json);
