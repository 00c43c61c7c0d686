#include <errno.h>
#include <signal.h>

#include "base/log.h"
#include "cli/reader.h"
#include "export/formats.h"
#include "export/output.h"

static const struct option_group export_options = {
	"Output",
	(const struct option_spec[]){
		{ "format", 'f', EXPORT_FORMAT_NAMES,
		  "The format; by default, that of -o's extension" },
		{ "output", 'o', "FILE", "Where to write it; by default, standard output" },
		{ 0 },
	},
};

static const struct export_format *choose_format(const char *name, const char *path)
{
	const struct export_format *format =
		name ? export_format__named(name) : export_format__of_path(path);

	if (format)
		return format;
	if (name)
		log_failure("there is no format '%s'. Use -f " EXPORT_FORMAT_NAMES ".", name);
	else if (strcmp(path, "-") != 0)
		log_failure("the name %s does not tell the format. Add -f " EXPORT_FORMAT_NAMES ".",
			    path);
	else
		log_failure("no format was chosen. Add -f " EXPORT_FORMAT_NAMES
			    ", or try -o profile.html.");
	return NULL;
}

static int check_destination(const struct export_format *format, const struct arguments *arguments,
			     const char *path)
{
	if (format->binary && strcmp(path, "-") == 0 && isatty(STDOUT_FILENO))
		return log_error(-EINVAL,
				 "%s is binary, and the output is a terminal. Add -o FILE.",
				 format->name);
	return reader_check_output(arguments, NULL, path);
}

static int run_export(const struct arguments *arguments)
{
	const char *path = arguments__text(arguments, "output", "-");
	const struct export_format *format =
		choose_format(arguments__text(arguments, "format", NULL), path);

	if (!format || check_destination(format, arguments, path))
		return EXIT_USAGE;
	AUTO(reader__close) struct reader reader = { 0 };
	const struct reader_request request = {
		.measure = format->keeps_events_apart ? MEASURE_EVERY : MEASURE_EVENT,
	};
	const int status = reader__open(&reader, arguments, request);

	if (status)
		return status;
	AUTO(output__cleanup) struct output *output = NULL;

	reader__mention_other_events(&reader, arguments);
	/* A limit on file size then gives an error, as a full disk does. */
	signal(SIGXFSZ, SIG_IGN);
	if (output__open(path, &output) || format->write(reader.query, output__stream(output)) ||
	    output__commit(output))
		return EXIT_FAILURE;
	return EXIT_SUCCESS;
}

const struct command export_command = {
	.name = "export",
	.usage = "[-f FORMAT] [-i FILE_OR_DIR] [-o FILE] [FILTERS]",
	.summary = "Write a flame graph, or a file for another tool",
	.description =
		"html is one self-contained page with a flame graph, a timeline and a table of functions; "
		"svg is a plain flame graph. pprof, speedscope, firefox, perf-script, folded and otlp are for "
		"other tools.\n\n"
		"Without -f, the format follows from -o: .html, .svg, .pb.gz or .pprof, .json "
		"(speedscope), .firefox.json, .perf, .folded or .otlp. Folded output counts samples, or microseconds "
		"with --off-cpu and --wall; for an event that is not a time, it sums the event's own unit.\n\n"
		"html and otlp hold every event, and the other formats the first, unless --event chooses one.",
	.groups = { &export_options, &input_options, &filter_options, &event_options,
		    &measure_options, &name_options },
	.run = run_export,
};
