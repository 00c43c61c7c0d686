#include "view/script.h"

#include "cli/reader.h"

static int print(const struct reader *reader, bool as_json, struct page *page)
{
	return as_json ? script_print_json(reader->query, page->out)
		       : script_print(reader->query, page);
}

static int run_script(const struct arguments *arguments)
{
	return reader_run(arguments, print);
}

const struct command script_command = {
	.name = "script",
	.usage = "[-i FILE_OR_DIR] [--json] [FILTERS]",
	.summary = "Print every sample with its stack",
	.description =
		"Prints the samples in time order, each with its thread, its program and its stack from the innermost function outwards. It prints the samples of every event, including waits, unless you choose one event. With --json, each line is one sample.",
	.groups = { &input_options, &json_options, &filter_options, &event_options,
		    &measure_options, &name_options },
	.run = run_script,
};
