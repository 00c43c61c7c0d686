#include "view/diff.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>

#include "base/clock.h"
#include "base/log.h"
#include "cli/reader.h"
#include "export/export.h"
#include "export/output.h"
#include "query/period.h"

enum {
	EXIT_REGRESSION = 3
};

static const struct option_group comparison_options = {
	"Comparison",
	(const struct option_spec[]){
		{ "per", 0, "N,M",
		  "The work that each side did, such as requests served; compares the time for one" },
		{ "fail-above", 0, "PERCENT",
		  "Exit with status 3 if the total grew by more than this, and beyond sampling noise" },
		{ "before", 0, "FROM..TO",
		  "The earlier period, by the clock (03:00..03:10) or ago (20m..10m)" },
		{ "after", 0, "FROM..TO", "The later period" },
		{ "rows", 'n', "COUNT", "Show this many functions; 0 shows all" },
		{ "sort", 0, "self|total",
		  "Compare functions without their callees (default) or with them" },
		{ "output", 'o', "FILE", "Also draw a differential flame graph, as SVG" },
		{ 0 },
	},
};

struct diff_job {
	struct reader_request requests[SIDE_COUNT];
	struct reader readers[SIDE_COUNT];
	char *titles[SIDE_COUNT];
	double work[SIDE_COUNT];
	double most_percent;
	const char *graph_path;
	struct diff_options options;
	struct comparison comparison;
};

static void diff_job__free(struct diff_job *job)
{
	for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
		reader__close(&job->readers[side]);
		free(job->titles[side]);
	}
	comparison__free(&job->comparison);
}

/* Returns what follows a plain decimal number, or NULL. */
static const char *take_number(const char *text, double *number)
{
	char *rest;

	*number = strtod(text, &rest);
	return isdigit((unsigned char)text[*text == '.']) && *number <= 1e18 ? rest : NULL;
}

static int read_work(const char *text, double work[SIDE_COUNT])
{
	const char *rest = take_number(text, &work[BEFORE]);

	rest = rest && *rest == ',' ? take_number(rest + 1, &work[AFTER]) : NULL;
	if (rest && !*rest && MIN(work[BEFORE], work[AFTER]) >= 1e-9)
		return 0;
	return log_error(
		-EINVAL,
		"--per takes the work that each side did, as two numbers above zero such as 1000,1200, not \"%s\".",
		text);
}

static int read_limit(const char *text, double *percent)
{
	const char *rest = text ? take_number(text, percent) : "";

	if (rest && (!*rest || strcmp(rest, "%") == 0))
		return 0;
	return log_error(-EINVAL, "--fail-above takes a percentage such as 5, not \"%s\".", text);
}

static int read_sides(const struct arguments *arguments, struct diff_job *job)
{
	const char *periods[] = { arguments__text(arguments, "before", NULL),
				  arguments__text(arguments, "after", NULL) };
	const uint64_t now = clock_read(CLOCK_REALTIME);

	if (arguments->operand_count != 2 &&
	    (arguments->operand_count != 1 || !periods[BEFORE] || !periods[AFTER]))
		return log_error(
			-EINVAL,
			"diff compares two profiles, or two periods of one: bpfthr diff BEFORE AFTER, or bpfthr diff DIR --before 03:00..03:10 --after 04:00..04:10.");
	if ((periods[BEFORE] || periods[AFTER]) &&
	    (arguments__has(arguments, "since") || arguments__has(arguments, "until")))
		return log_error(
			-EINVAL,
			"--before and --after take the place of --since and --until. Give only one pair.");
	for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
		struct reader_request *request = &job->requests[side];

		request->path =
			arguments->operands[side == BEFORE ? 0 : arguments->operand_count - 1];
		request->may_match_nothing = true;
		job->titles[side] = string_format("%s%s%s", request->path, periods[side] ? " " : "",
						  periods[side] ?: "");
		job->options.titles[side] = job->titles[side];
		if ((periods[side] && period_parse_range(periods[side], now, &request->period)) ||
		    (job->graph_path &&
		     reader_check_output(arguments, request->path, job->graph_path)))
			return -EINVAL;
	}
	return 0;
}

/* A side that lost samples seems faster than it was. */
static void warn_of_bias(const struct diff_job *job)
{
	for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
		const struct profile_counters *counters = &job->readers[side].profile->counters;
		const uint64_t lost = profile_counters__lost_samples(counters);

		if (lost > counters->seen_samples / 100)
			log_warning(
				"%s lost %s of its samples, so its figures are too low. See `bpfthr info`.",
				job->titles[side],
				units_share(lost, MAX(counters->seen_samples, lost)).text);
	}
}

static void warn_of_unequal_periods(const struct arguments *arguments, const struct diff_job *job)
{
	const uint64_t *ns = job->options.duration_ns;

	if (!arguments__has(arguments, "before") || !arguments__has(arguments, "after") ||
	    arguments__has(arguments, "per") ||
	    MAX(ns[BEFORE], ns[AFTER]) / 11 <= MIN(ns[BEFORE], ns[AFTER]) / 10)
		return;
	log_warning(
		"the periods hold %s and %s, and totals are compared. For the time in a second, add --per %.3f,%.3f.",
		units_duration(ns[BEFORE]).text, units_duration(ns[AFTER]).text,
		(double)ns[BEFORE] / SECOND, (double)ns[AFTER] / SECOND);
}

static int require_like_measures(const struct diff_job *job)
{
	const struct measure *before = &job->readers[BEFORE].query->measure,
			     *after = &job->readers[AFTER].query->measure;
	AUTO(buffer__free) struct buffer earlier = { 0 }, later = { 0 };

	if (strcmp(measure__key(before), measure__key(after)) == 0 && before->unit == after->unit)
		return 0;
	if (strcmp(before->name, after->name) == 0)
		return log_error(
			-EINVAL,
			"%s and %s have %s in different units (%s and %s), which cannot be compared. Record both with this bpfthr.",
			job->titles[BEFORE], job->titles[AFTER], before->name,
			measure__column_title(before), measure__column_title(after));
	events_add_names(job->readers[BEFORE].profile, &earlier);
	events_add_names(job->readers[AFTER].profile, &later);
	return log_error(
		-EINVAL,
		"%s cannot be compared with %s: they are different events. %s has %s, and %s has %s. Choose one that both have with --event, or record both with the same -e.",
		measure__title(before), measure__title(after), job->titles[BEFORE],
		buffer__string(&earlier), job->titles[AFTER], buffer__string(&later));
}

static int compare(const struct arguments *arguments, struct diff_job *job)
{
	struct query *queries[SIDE_COUNT];

	for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
		const int status =
			reader__open(&job->readers[side], arguments, job->requests[side]);

		if (status)
			return status;
		queries[side] = job->readers[side].query;
		job->options.duration_ns[side] = queries[side]->end - queries[side]->start;
	}
	if (require_like_measures(job))
		return EXIT_FAILURE;
	reader__mention_other_events(&job->readers[BEFORE], arguments);
	warn_of_bias(job);
	warn_of_unequal_periods(arguments, job);
	if (comparison__build(&job->comparison, queries, job->work))
		return EXIT_FAILURE;
	/* What matches on one side only may be the very thing that changed. */
	return job->comparison.functions.count ? EXIT_SUCCESS
					       : reader__require_match(&job->readers[AFTER]);
}

static int draw_graph(const struct diff_job *job)
{
	AUTO(output__cleanup) struct output *output = NULL;
	const int error = output__open(job->graph_path, &output);

	if (error)
		return error;
	export_diff_svg(&job->comparison, job->options.titles, output__stream(output));
	return output__commit(output);
}

/* What is left of a recording that was cut off may pass only for being short. */
static int pass(const struct diff_job *job)
{
	const struct profile *after = job->readers[AFTER].profile;

	if (isinf(job->most_percent) || after->finished || after->growing ||
	    job->requests[AFTER].period.until)
		return EXIT_SUCCESS;
	log_failure("%s was cut off, so --fail-above cannot judge it. Record it again.",
		    job->titles[AFTER]);
	return EXIT_FAILURE;
}

static int judge(const struct diff_job *job)
{
	const struct change *total = &job->comparison.total;

	if (change__percent(total) <= job->most_percent)
		return pass(job);
	if (change__is_noise(total)) {
		log_warning(
			"the growth is above %g%%, but within sampling noise. Longer profiles, or a higher -F, would tell.",
			job->most_percent);
		return pass(job);
	}
	log_info("regression: the total grew by more than the %g%% allowed.", job->most_percent);
	return EXIT_REGRESSION;
}

static int run_diff(const struct arguments *arguments)
{
	AUTO(diff_job__free)
	struct diff_job job = { .most_percent = INFINITY,
				.graph_path = arguments__text(arguments, "output", NULL) };
	struct page page = page__on(stdout);

	if (ARGUMENTS_AT_MOST_ONE(arguments, "before", "after") || read_sides(arguments, &job) ||
	    read_work(arguments__text(arguments, "per", "1,1"), job.work) ||
	    read_limit(arguments__text(arguments, "fail-above", NULL), &job.most_percent) ||
	    reader_rows(arguments, &job.options.rows) ||
	    reader_sort(arguments, "self", "total", &job.options.by_total))
		return EXIT_USAGE;
	const int status = compare(arguments, &job);

	if (status || (job.graph_path && draw_graph(&job)))
		return status ?: EXIT_FAILURE;
	if (job.graph_path && strcmp(job.graph_path, "-") == 0)
		return judge(&job);
	if (arguments__has(arguments, "json"))
		diff_print_json(&job.comparison, &job.options, stdout);
	else
		diff_print(&job.comparison, &job.options, &page);
	fflush(stdout);
	return judge(&job);
}

const struct command diff_command = {
	.name = "diff",
	.usage = "BEFORE AFTER [--per N,M] [--fail-above PERCENT] [-o FILE.svg] [FILTERS]",
	.summary = "Compare two profiles, or two periods of a folder",
	.description =
		"Compares time rather than shares, so one function getting faster does not make the others look slower. Functions are matched by name, so the program may be rebuilt in between. Filters apply to both sides: with --focus, --fail-above guards one function.\n\n"
		"For two periods of a daemon's folder, give the folder once, with --before and --after.",
	.groups = { &comparison_options, &json_options, &filter_options, &event_options,
		    &measure_options, &name_options },
	.operands = OPERANDS_ANY,
	.run = run_diff,
};
