#include "view/info.h"

#include "cli/reader.h"

static int run_info(const struct arguments *arguments)
{
	AUTO(reader__close) struct reader reader = { 0 };
	const int status = reader__open(&reader, arguments,
					(struct reader_request){ .measure = MEASURE_WALL });
	struct page page = page__on(stdout);

	if (status)
		return status;
	const int error = arguments__has(arguments, "json")
				  ? info_print_json(reader.query, reader.path, stdout)
				  : info_print(reader.query, reader.path, &page);

	return error ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command info_command = {
	.name = "info",
	.usage = "[-i FILE_OR_DIR] [--json] [FILTERS]",
	.summary = "Show how a profile was taken, and how far to trust it",
	.description =
		"Shows the host, the target and the settings; how many stacks are whole and why the others are not; how many frames have names; and what was lost, with the flag that would have avoided it.",
	.groups = { &input_options, &json_options, &filter_options, &name_options },
	.run = run_info,
};
