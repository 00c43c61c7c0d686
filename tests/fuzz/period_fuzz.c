/* The parsers of --since, --until and --time. */
#include <assert.h>

#include "base/clock.h"
#include "fuzz.h"
#include "query/filter.h"
#include "query/period.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = string_copy_n((const char *)data, size);
	struct profile_period period;
	struct filter filter = { 0 };

	if (period_parse_range(text, 1700000000 * SECOND, &period) == 0)
		assert((period.since || period.until) &&
		       (!period.until || period.since < period.until));
	if (filter__parse_time(&filter, text) == 0)
		assert(!filter.to || filter.from < filter.to);
	return 0;
}
