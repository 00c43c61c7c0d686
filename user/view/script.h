/* Every sample with its stack, in time order. */
#pragma once

#include "query/query.h"
#include "view/page.h"

/* These stop at a failure to write, which the stream remembers. A failure to read is logged. */
int script_print(struct query *query, struct page *page);
int script_print_json(struct query *query, FILE *out);
