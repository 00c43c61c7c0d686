#include "query/filter.h"

#include <errno.h>
#include <fnmatch.h>
#include <math.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "query/short_paths.h"

void filter__free(struct filter *filter)
{
	vector_free(&filter->pids);
	vector_free(&filter->tids);
	vector_free(&filter->comms);
	vector_free(&filter->exes);
	vector_free(&filter->containers);
	vector_free(&filter->modules);
	vector_free(&filter->focus);
	vector_free(&filter->ignore);
}

/* A number alone is in seconds, but in "1..2m" it seems to share the other side's unit. */
static bool seems_to_borrow_unit(const char *side, uint64_t ns, const char *other,
				 uint64_t other_ns)
{
	return ns && !side[strspn(side, "0123456789.")] &&
	       fabs(strtod(other, NULL) * SECOND - (double)other_ns) > MICROSECOND;
}

int filter__parse_time(struct filter *filter, const char *text)
{
	const char *dots = strstr(text, "..");
	AUTO_FREE char *from = string_copy_n(text, dots ? (size_t)(dots - text) : 0);
	const char *to = dots ? dots + 2 : "";

	filter->from = filter->to = 0;
	if (strstr(text, "..."))
		return log_error(
			-EINVAL,
			"--time \"%s\" has three dots, so its end is unclear. Put two between the times, as in 0..4s or 0..0.4s.",
			text);
	if ((!*from && !*to) || (*from && !units_parse_duration(from, &filter->from)) ||
	    (*to && !units_parse_duration(to, &filter->to)))
		return log_error(
			-EINVAL,
			"--time takes a range from the profile's start, such as 6.3s..6.5s, 2s.. or ..500ms, not \"%s\".%s",
			text, units_duration_hint(text));
	if (seems_to_borrow_unit(from, filter->from, to, filter->to) ||
	    seems_to_borrow_unit(to, filter->to, from, filter->from))
		return log_error(
			-EINVAL,
			"--time \"%s\" has a unit on one side only. Give each its own, as in 100ms..200ms.",
			text);
	if (*to && filter->to <= filter->from)
		return log_error(-EINVAL,
				 "--time \"%s\" is empty: its end must come after its start.",
				 text);
	return 0;
}

bool filter__is_empty(const struct filter *filter)
{
	return !filter->pids.count && !filter->tids.count && !filter->comms.count &&
	       !filter->exes.count && !filter->containers.count && !filter->modules.count &&
	       !filter->focus.count && !filter->ignore.count && !filter->from && !filter->to;
}

/* A name such as "worker[3]" is itself before it is a pattern. */
bool filter_takes_name(const filter_patterns *patterns, const char *name)
{
	vector_for_each(pattern, patterns)
		if (strcmp(*pattern, name) == 0 || (*name && fnmatch(*pattern, name, 0) == 0))
			return true;
	return false;
}

bool filter_takes_path(const filter_patterns *patterns, const char *path)
{
	if (!patterns->count)
		return false;
	if (strcmp(path, "[kernel]") == 0 && filter_takes_name(patterns, "kernel"))
		return true;
	for (size_t parts = 1; parts <= MOST_PATH_PARTS; parts++)
		if (filter_takes_name(patterns, path_end(path, parts)))
			return true;
	return filter_takes_name(patterns, path);
}
