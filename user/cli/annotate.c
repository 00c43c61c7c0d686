#include "view/annotate.h"

#include "base/log.h"
#include "cli/reader.h"

static const struct option_group annotate_options = {
	"Listing",
	(const struct option_spec[]){
		{ "asm", 0, NULL, "Show the instructions, among their source lines" },
		{ "whole", 0, NULL,
		  "Show all of a long function, including the parts without samples" },
		{ "source-dir", 0, "DIR",
		  "Look for source files in this folder first; may be repeated" },
		{ 0 },
	},
};

static int annotate(const struct arguments *arguments, const struct annotation_options *options)
{
	AUTO(reader__close) struct reader reader = { 0 };
	AUTO(annotation__free) struct annotation annotation = { 0 };
	struct page page = page__on(stdout);

	if (source_dirs_check(options->source_dirs))
		return EXIT_FAILURE;
	const int status = reader__open(&reader, arguments, (struct reader_request){ 0 });

	if (status || annotation__build(&annotation, reader.query, options))
		return status ?: EXIT_FAILURE;
	if (arguments__has(arguments, "json"))
		annotate_print_json(&annotation, options->wants_instructions, stdout);
	else
		annotate_print(&annotation,
			       (struct annotate_options){ options->wants_instructions,
							  arguments__has(arguments, "whole") },
			       &page);
	return EXIT_SUCCESS;
}

static int run_annotate(const struct arguments *arguments)
{
	const char *function = arguments->operands[0];
	struct string_list debug_dirs = { 0 }, source_dirs = { 0 };

	if (arguments->operand_count > 1 || (function && !*function))
		return log_error(
			EXIT_USAGE,
			"annotate takes one function. Put a name with spaces in quotes, and -i before a profile.");
	arguments__texts(arguments, "debug-dir", &debug_dirs);
	arguments__texts(arguments, "source-dir", &source_dirs);
	vector_push(&debug_dirs, NULL);
	vector_push(&source_dirs, NULL);
	const int status = annotate(
		arguments,
		&(struct annotation_options){ function, debug_dirs.items, source_dirs.items,
					      arguments__has(arguments, "asm") });

	vector_free(&debug_dirs);
	vector_free(&source_dirs);
	return status;
}

const struct command annotate_command = {
	.name = "annotate",
	.usage = "[FUNCTION] [-i FILE_OR_DIR] [--asm] [--source-dir DIR] [--json] [FILTERS]",
	.summary = "Show a function's source and instructions, with the share of each",
	.description =
		"Lists the source of FUNCTION, or of the hottest one. A line's self share is spent in its own code, and its total includes what it calls. Inlined code is shown under its call. FUNCTION is a name, or a part of a name that matches only one function.\n\n"
		"Unlike report, this command needs more than the profile: the source files, and for --asm the binary of the same build. It looks for them at their recorded paths, in --source-dir and --debug-dir, and through debuginfod. A source line is marked with ? if its file is newer than the program.\n\n"
		"A sample lands just after a slow instruction, not on it (skid), so a line's cost may show on the one that runs next.",
	.groups = { &input_options, &annotate_options, &json_options, &filter_options,
		    &event_options, &measure_options, &name_options },
	.operands = OPERANDS_ANY,
	.run = run_annotate,
};
