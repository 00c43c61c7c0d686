#include "view/info.h"

#include "cli/reader.h"

static int print(const struct reader *reader, bool as_json, struct page *page)
{
	return as_json ? info_print_json(reader->query, reader->path, page->out)
		       : info_print(reader->query, reader->path, page);
}

static int run_info(const struct arguments *arguments)
{
	return reader_run(arguments, print);
}

const struct command info_command = {
	.name = "info",
	.usage = "[-i FILE_OR_DIR] [--json] [FILTERS]",
	.summary = "Show how a profile was recorded, and how complete it is",
	.description =
		"Shows the host, the target and the settings; how many stacks are whole (unwound to the start of their thread) and why the others were cut short; how many frames have names; and what was lost, with the flag that would have avoided it.",
	.groups = { &input_options, &json_options, &filter_options, &event_options, &name_options },
	.run = run_info,
};
