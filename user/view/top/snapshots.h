/* `top` without a terminal. */
#pragma once

#include "view/page.h"
#include "view/top/feed.h"

/* Prints one each second, and one of the whole run once the feed has ended, and then returns. A
 * failure to write asks the feed to end; its errno is the result, not logged. */
int snapshots_run(struct top_feed *feed, struct page *page, bool as_json);
