#include "view/threads.h"

#include "cli/reader.h"

static const struct option_group tree_options = {
	"Tree",
	(const struct option_spec[]){
		{ "rows", 'n', "COUNT",
		  "Show only this many processes, those with the most CPU time" },
		{ "sort", 0, "start|cpu",
		  "Order sibling processes by start time (default), or by CPU time including their descendants" },
		{ 0 },
	},
};

static int run_threads(const struct arguments *arguments)
{
	AUTO(reader__close) struct reader reader = { 0 };
	AUTO(process_tree__free) struct process_tree tree = { 0 };
	struct tree_options options = { 0 };
	struct page page = page__on(stdout);

	if (reader_rows(arguments, &options.most_processes) ||
	    reader_sort(arguments, "start", "cpu", &options.by_cpu))
		return EXIT_USAGE;
	const int status = reader__open(&reader, arguments,
					(struct reader_request){ .measure = MEASURE_EVERY,
								 .keeps_measure = true,
								 .may_match_nothing = true });

	if (status)
		return status;
	options.part_of_profile = query__is_of_period(reader.query);
	if (process_tree__build(&tree, reader.query, options) ||
	    (!tree.order.count && reader__require_match(&reader)))
		return EXIT_FAILURE;
	if (arguments__has(arguments, "json"))
		threads_print_json(&tree, reader.query, stdout);
	else
		threads_print(&tree, reader.query, &page);
	return EXIT_SUCCESS;
}

const struct command threads_command = {
	.name = "threads",
	.usage = "[-i FILE_OR_DIR] [--json] [FILTERS]",
	.summary = "Show the processes, threads and execs as a tree",
	.description =
		"Lists every process under its parent, with its command, start, end, exit status and CPU time; \"family\" is its CPU time together with that of its descendants. Threads are listed under their process, and so are execs, with the tid that the thread had before the exec. In a profile recorded with --off-cpu, each kind of wait has a column, and a thread's columns add up to its lifetime. An event that is not a time gets a column too: the first, or the one chosen with --event.",
	.groups = { &input_options, &tree_options, &json_options, &filter_options, &event_options,
		    &name_options },
	.run = run_threads,
};
