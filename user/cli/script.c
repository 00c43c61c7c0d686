#include "view/script.h"

#include "cli/reader.h"

static int run_script(const struct arguments *arguments)
{
	AUTO(reader__close) struct reader reader = { 0 };
	const int status = reader__open(&reader, arguments,
					(struct reader_request){ .measure = MEASURE_WALL });
	struct page page = page__on(stdout);

	if (status)
		return status;
	const int error = arguments__has(arguments, "json")
				  ? script_print_json(reader.query, stdout)
				  : script_print(reader.query, &page);

	return error ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command script_command = {
	.name = "script",
	.usage = "[-i FILE_OR_DIR] [--json] [FILTERS]",
	.summary = "Print every sample with its stack",
	.description =
		"Prints the samples in time order, each with its thread, its program and its stack from the innermost function outwards. Waits are listed among them unless a measure is chosen. With --json, each line is one sample.",
	.groups = { &input_options, &json_options, &filter_options, &measure_options,
		    &name_options },
	.run = run_script,
};
