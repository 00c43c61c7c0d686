#include "view/report.h"

#include <errno.h>

#include "base/log.h"
#include "cli/reader.h"

#define DIMENSIONS \
	"exe|process|thread|comm|container|cgroup|wait|module|function|file|line|language"

static const struct option_group view_options = {
	"Views",
	(const struct option_spec[]){
		{ "by", 0, DIMENSIONS,
		  "Group the samples by these keys; separate several with commas" },
		{ "callers", 0, "FUNCTION", "Who calls this function" },
		{ "callees", 0, "FUNCTION", "What this function calls" },
		{ "lines", 0, "FUNCTION", "This function's time by source line" },
		{ "tree", 0, NULL, "All calls, from the outermost inwards" },
		{ "timeline", 0, NULL,
		  "Show when each thread and function was busy; --by chooses the rows" },
		{ "rows", 'n', "COUNT", "Show this many rows; 0 shows all" },
		{ "sort", 0, "self|total",
		  "Rank functions by self time (default), or by total time, which includes their callees" },
		{ "show-idle", 0, NULL, "Include the waits of idle threads in the ranking" },
		{ 0 },
	},
};

static int add_dimension(struct dimensions *dimensions, const char *word)
{
	for (enum dimension dimension = 0; dimension < DIMENSION_COUNT; dimension++) {
		if (strcmp(word, dimension_key(dimension)) != 0)
			continue;
		if (!dimensions__have(dimensions, dimension))
			dimensions->items[dimensions->count++] = dimension;
		return 0;
	}
	return log_error(-EINVAL, "--by takes " DIMENSIONS ", not \"%s\".", word);
}

static int read_dimensions(const struct arguments *arguments, struct dimensions *dimensions)
{
	struct string_list lists = { 0 };
	int error = 0;

	arguments__texts(arguments, "by", &lists);
	vector_for_each(list, &lists) {
		AUTO_FREE char *copy = string_copy(*list);

		for (char *rest = copy, *word; !error && (word = strsep(&rest, ","));)
			error = add_dimension(dimensions, word);
	}
	vector_free(&lists);
	return error;
}

static int read_view(const struct arguments *arguments, struct report_options *options)
{
	static const char *const names[] = {
		[VIEW_TABLE] = "by",	    [VIEW_TREE] = "tree",   [VIEW_CALLERS] = "callers",
		[VIEW_CALLEES] = "callees", [VIEW_LINES] = "lines", [VIEW_TIMELINE] = "timeline"
	};

	for (enum report_view view = VIEW_TABLE; view < ARRAY_SIZE(names); view++) {
		if (!arguments__has(arguments, names[view]))
			continue;
		if (options->view && (options->view != VIEW_TABLE || view != VIEW_TIMELINE))
			return log_error(
				-EINVAL,
				"--%s and --%s are different views. Choose one, and narrow it with a filter such as --focus or --pid.",
				names[options->view], names[view]);
		options->view = view;
	}
	if (options->view == VIEW_CALLERS || options->view == VIEW_CALLEES ||
	    options->view == VIEW_LINES)
		options->function = arguments__text(arguments, names[options->view], NULL);
	if (options->view == VIEW_TIMELINE && (dimensions__have_code(&options->dimensions) ||
					       dimensions__have(&options->dimensions, BY_WAIT)))
		return log_error(
			-EINVAL,
			"--timeline always has lanes for functions. With it, --by chooses the others: thread, process, comm, exe, container or cgroup.");
	return 0;
}

static int run_report(const struct arguments *arguments)
{
	AUTO(reader__close) struct reader reader = { 0 };
	struct report_options options = { .show_idle = arguments__has(arguments, "show-idle"),
					  .json = arguments__has(arguments, "json") };
	struct page page = page__on(stdout);

	if (ARGUMENTS_AT_MOST_ONE(arguments, "callers", "callees", "lines") ||
	    read_dimensions(arguments, &options.dimensions) || read_view(arguments, &options) ||
	    reader_rows(arguments, &options.rows) ||
	    reader_sort(arguments, "self", "total", &options.by_total))
		return EXIT_USAGE;
	const struct reader_request request = {
		.measure = dimensions__have(&options.dimensions, BY_WAIT) ? MEASURE_OFF_CPU
									  : MEASURE_EVENT,
	};
	const int status = reader__open(&reader, arguments, request);

	if (status)
		return status;
	return report_print(reader.query, &options, &page) ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command report_command = {
	.name = "report",
	.usage = "[-i FILE_OR_DIR] [VIEW] [--json] [FILTERS]",
	.summary = "Show where the time went",
	.description =
		"Prints one screen: what ran, CPU use over time, the hottest functions and path, and whatever makes the profile less trustworthy. With --off-cpu it ranks waits and says who ended them; --wall joins both. For an event that is not a time, such as page-faults, every view shows that event's own unit.\n\n"
		"A function's self time is spent in its own code; its total includes what it calls, with recursion counted once. FUNCTION is a name, or a part of a name that matches only one function.",
	.groups = { &input_options, &view_options, &json_options, &filter_options, &event_options,
		    &measure_options, &name_options },
	.run = run_report,
};
