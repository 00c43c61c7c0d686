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
		  "The output format; by default, the extension of the -o file decides" },
		{ "output", 'o', "FILE", "Where to write it; by default, standard output" },
		{ "source", 0, NULL, "Put the source around each sampled line into the HTML page" },
		{ "source-dir", 0, "DIR",
		  "With --source, look for source files in this folder first; may be repeated" },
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

/* Appends --source-dir's folders, and NULL. */
static int read_source_options(const struct export_format *format,
			       const struct arguments *arguments, struct string_list *dirs)
{
	const bool wants_source = arguments__has(arguments, "source");

	arguments__texts(arguments, "source-dir", dirs);
	if (dirs->count && !wants_source)
		return log_error(
			-EINVAL,
			"--source-dir is for --source, which puts source code into the page. Add that too.");
	if (wants_source && format->write != export_html)
		return log_error(-EINVAL,
				 "%s has no place for source code. Use --source with -o FILE.html.",
				 format->name);
	vector_push(dirs, NULL);
	return source_dirs_check(dirs->items);
}

static int write_with_source(struct query *query, const struct string_list *dirs, FILE *out)
{
	struct source_texts *texts = source_texts__new(query->profile, dirs->items);
	const int error = export_html_with_source(query, texts, out);

	source_texts__free(texts);
	return error;
}

static int export_profile(const struct arguments *arguments, struct string_list *source_dirs)
{
	const char *path = arguments__text(arguments, "output", "-");
	const struct export_format *format =
		choose_format(arguments__text(arguments, "format", NULL), path);

	if (!format || check_destination(format, arguments, path) ||
	    read_source_options(format, arguments, source_dirs))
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
	if (output__open(path, &output))
		return EXIT_FAILURE;
	FILE *out = output__stream(output);
	const int error = arguments__has(arguments, "source")
				  ? write_with_source(reader.query, source_dirs, out)
				  : format->write(reader.query, out);

	return error || output__commit(output) ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int run_export(const struct arguments *arguments)
{
	struct string_list source_dirs = { 0 };
	const int status = export_profile(arguments, &source_dirs);

	vector_free(&source_dirs);
	return status;
}

const struct command export_command = {
	.name = "export",
	.usage = "[-f FORMAT] [-i FILE_OR_DIR] [-o FILE] [--source] [FILTERS]",
	.summary = "Write a flame graph, or a file for another tool",
	.description =
		"html is one self-contained page with a flame graph, a timeline, callers, lines and waits; "
		"svg is a flame graph alone. pprof, speedscope, firefox, perf-script, folded and otlp are for "
		"other tools.\n\n"
		"Without -f, the format follows from -o: .html, .svg, .pb.gz or .pprof, .json "
		"(speedscope), .firefox.json, .perf, .folded or .otlp. Folded output counts samples, or microseconds "
		"with --off-cpu and --wall; for an event that is not a time, it sums the event's own unit.\n\n"
		"html and otlp hold every event, and the other formats the first, unless --event chooses one.",
	.groups = { &export_options, &input_options, &filter_options, &event_options,
		    &measure_options, &name_options },
	.run = run_export,
};
