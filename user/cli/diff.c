#include "view/diff.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>

#include "base/clock.h"
#include "base/log.h"
#include "cli/reader.h"
#include "export/formats.h"
#include "export/output.h"
#include "query/period.h"

enum {
	EXIT_REGRESSION = 3,
	ROUGH_PERCENT = 30, /* The sampling noise of some 200 samples a side. */
};

static const struct option_group comparison_options = {
	"Comparison",
	(const struct option_spec[]){
		{ "per", 0, "N,M",
		  "Compare time per unit of work; give the units that a run of each side did, such as requests served" },
		{ "fail-above", 0, "PERCENT",
		  "Exit with status 3 if the total grew by more than this percentage and by more than the noise" },
		{ "before", 0, "FROM..TO",
		  "The earlier period, as clock times (03:00..03:10) or times ago (20m..10m)" },
		{ "after", 0, "FROM..TO", "The later period" },
		{ "rows", 'n', "COUNT", "Show this many functions; 0 shows all" },
		{ "sort", 0, "self|total",
		  "Compare functions by self time (default), or by total time, which includes their callees" },
		{ "output", 'o', "FILE",
		  "Also write a differential flame graph: a page if FILE ends in .html, else an SVG" },
		{ 0 },
	},
};

struct run {
	enum side side;
	struct reader_request request;
	struct reader reader;
	char *title;
};

struct diff_job {
	VECTOR(struct run) runs; /* The first is of BEFORE, and the last of AFTER. */
	char *titles[SIDE_COUNT];
	double work[SIDE_COUNT];
	double most_percent;
	const char *graph_path;
	struct diff_options options;
	struct comparison comparison;
};

static void diff_job__free(struct diff_job *job)
{
	vector_for_each(run, &job->runs) {
		reader__close(&run->reader);
		free(run->title);
	}
	vector_free(&job->runs);
	free(job->titles[BEFORE]);
	free(job->titles[AFTER]);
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

/* "BEFORE AFTER", "BEFORE... vs AFTER...", or one profile for both. */
static int list_runs(const struct arguments *arguments, struct diff_job *job)
{
	const size_t count = arguments->operand_count;
	const bool has_periods =
		arguments__has(arguments, "before") && arguments__has(arguments, "after");
	enum side side = BEFORE;

	for (size_t i = 0; i < (count == 1 && has_periods ? 2 : count); i++) {
		const char *word = arguments->operands[i % count];

		if (count > 2 && side == BEFORE && strcasecmp(word, "vs") == 0) {
			side = AFTER;
			continue;
		}
		vector_push(&job->runs,
			    (struct run){ .side = count > 2 ? side : (enum side)i,
					  .request = { .path = word, .may_match_nothing = true } });
	}
	if (job->runs.count && job->runs.items->side == BEFORE &&
	    vector_last(&job->runs)->side == AFTER)
		return 0;
	return log_error(
		-EINVAL,
		"diff compares two profiles, two sets of runs, or two periods: bpfthr diff BEFORE AFTER, bpfthr diff old*.data vs new*.data, or bpfthr diff DIR --before 03:00..03:10 --after 04:00..04:10.");
}

static int read_sides(const struct arguments *arguments, struct diff_job *job)
{
	const char *periods[] = { arguments__text(arguments, "before", NULL),
				  arguments__text(arguments, "after", NULL) };
	const uint64_t now = clock_read(CLOCK_REALTIME);

	if (list_runs(arguments, job))
		return -EINVAL;
	if ((periods[BEFORE] || periods[AFTER]) &&
	    (arguments__has(arguments, "since") || arguments__has(arguments, "until")))
		return log_error(
			-EINVAL,
			"--before and --after take the place of --since and --until. Give only one pair.");
	vector_for_each(run, &job->runs) {
		const char *period = periods[run->side];

		run->title =
			string_format("%s%s%s", run->request.path, period ? " " : "", period ?: "");
		if ((period && period_parse_range(period, now, &run->request.period)) ||
		    (job->graph_path &&
		     reader_check_output(arguments, run->request.path, job->graph_path)))
			return -EINVAL;
	}
	return 0;
}

static void describe_side(struct diff_job *job, enum side side)
{
	const char *first = NULL;
	uint64_t count = 0, ns = 0;

	vector_for_each(run, &job->runs) {
		if (run->side != side)
			continue;
		first = first ?: run->title;
		count++;
		ns += run->reader.query->end - run->reader.query->start;
	}
	job->titles[side] =
		count > 1 ? string_format("%s and %s more", first, units_count(count - 1).text)
			  : string_copy(first);
	job->options.titles[side] = job->titles[side];
	job->options.duration_ns[side] = ns / MAX(count, 1);
}

/* A run that lost samples seems faster than it was. */
static void warn_of_bias(const struct run *run)
{
	const struct profile_counters *counters = &run->reader.profile->counters;
	const uint64_t lost = profile_counters__lost_samples(counters);

	if (lost > counters->seen_samples / 100)
		log_warning(
			"%s lost %s of its samples, so its figures are too low. See `bpfthr info`.",
			run->title, units_share(lost, MAX(counters->seen_samples, lost)).text);
}

static void warn_of_few_samples(const struct comparison *comparison)
{
	const struct change *total = &comparison->total;
	const double larger = MAX(total->value[BEFORE], total->value[AFTER]);

	if (100 * change__sampling_noise(total) > ROUGH_PERCENT * larger)
		log_warning(
			"the sides have so few samples (%s and %s) that only a large change can show. Record for longer, or with %s.",
			units_count(comparison->samples[BEFORE]).text,
			units_count(comparison->samples[AFTER]).text,
			comparison->measure.unit == UNIT_BYTES ? "--memory=all" : "a higher -F");
}

static void warn_of_unequal_periods(const struct arguments *arguments, const struct diff_job *job)
{
	const uint64_t *ns = job->options.duration_ns;

	if (!arguments__has(arguments, "before") || !arguments__has(arguments, "after") ||
	    arguments__has(arguments, "per") ||
	    MAX(ns[BEFORE], ns[AFTER]) / 11 <= MIN(ns[BEFORE], ns[AFTER]) / 10)
		return;
	log_warning(
		"the periods hold %s and %s, and totals are compared. To compare time per second instead, add --per %.3f,%.3f.",
		units_duration(ns[BEFORE]).text, units_duration(ns[AFTER]).text,
		(double)ns[BEFORE] / SECOND, (double)ns[AFTER] / SECOND);
}

static int require_like_measures(const struct run *first, const struct run *other)
{
	const struct measure *before = &first->reader.query->measure,
			     *after = &other->reader.query->measure;
	AUTO(buffer__free) struct buffer earlier = { 0 }, later = { 0 };

	if (strcmp(measure__key(before), measure__key(after)) == 0 && before->unit == after->unit)
		return 0;
	if (strcmp(before->name, after->name) == 0)
		return log_error(
			-EINVAL,
			"%s and %s have %s in different units (%s and %s), which cannot be compared. Record both with this bpfthr.",
			first->title, other->title, before->name, measure__column_title(before),
			measure__column_title(after));
	events_add_names(first->reader.profile, &earlier);
	events_add_names(other->reader.profile, &later);
	return log_error(
		-EINVAL,
		"%s cannot be compared with %s: they are different events. %s has %s, and %s has %s. Choose one that both have with --event, or record both with the same -e.",
		measure__title(before), measure__title(after), first->title,
		buffer__string(&earlier), other->title, buffer__string(&later));
}

static int compare(const struct arguments *arguments, struct diff_job *job)
{
	AUTO_FREE struct compared_run *runs = memory_new(job->runs.count, sizeof(*runs));
	const struct comparison_request request = { .runs = runs,
						    .run_count = job->runs.count,
						    .work = { job->work[BEFORE], job->work[AFTER] },
						    .wants_calls = job->graph_path };

	vector_for_each(run, &job->runs) {
		const int status = reader__open(&run->reader, arguments, run->request);

		if (status || require_like_measures(job->runs.items, run))
			return status ?: EXIT_FAILURE;
		runs[run - job->runs.items] = (struct compared_run){ run->reader.query, run->side };
		warn_of_bias(run);
	}
	describe_side(job, BEFORE);
	describe_side(job, AFTER);
	reader__mention_other_events(&job->runs.items->reader, arguments);
	warn_of_unequal_periods(arguments, job);
	if (comparison__build(&job->comparison, &request))
		return EXIT_FAILURE;
	warn_of_few_samples(&job->comparison);
	/* What matches on one side only may be the very thing that changed. */
	return job->comparison.functions.count
		       ? EXIT_SUCCESS
		       : reader__require_match(&vector_last(&job->runs)->reader);
}

static int draw_graph(const struct diff_job *job)
{
	AUTO(output__cleanup) struct output *output = NULL;
	const int error = output__open(job->graph_path, &output);

	if (error)
		return error;
	if (export_format__of_path(job->graph_path) == export_format__named("html"))
		export_diff_html(&job->comparison, job->options.titles, output__stream(output));
	else
		export_diff_svg(&job->comparison, job->options.titles, output__stream(output));
	return output__commit(output);
}

/* What is left of a recording that was cut off may pass only for being short. */
static int pass(const struct diff_job *job)
{
	vector_for_each(run, &job->runs) {
		const struct profile *profile = run->reader.profile;

		if (isinf(job->most_percent) || run->side == BEFORE || profile->finished ||
		    profile->growing || run->request.period.until)
			continue;
		log_failure("%s was cut off, so --fail-above cannot judge it. Record it again.",
			    run->title);
		return EXIT_FAILURE;
	}
	return EXIT_SUCCESS;
}

static int judge(const struct diff_job *job)
{
	const struct change *total = &job->comparison.total;

	if (change__percent(total) <= job->most_percent)
		return pass(job);
	if (change__is_noise(total)) {
		log_warning(
			"the growth is above %g%%, but within %s would show whether it is real.",
			job->most_percent,
			total->spread > change__sampling_noise(total)
				? "the runs' spread. More runs, or a quieter machine,"
				: "sampling noise. Longer profiles, or a higher -F,");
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
	.usage =
		"(BEFORE AFTER | BEFORE... vs AFTER...) [--per N,M] [--fail-above PERCENT] [-o FILE.html] [FILTERS]",
	.summary = "Compare two profiles, or two periods of a folder",
	.description =
		"Compares time rather than shares, so one function getting faster does not make the others look slower. Functions are matched by name, so the program may be rebuilt in between. Filters apply to both sides: with --focus, --fail-above guards one function.\n\n"
		"Runs of the same program vary. If you give several profiles for each side, with vs between the sides, a change counts only when it is larger than the variation between the runs.\n\n"
		"For two periods of a daemon's folder, give the folder once, with --before and --after.",
	.groups = { &comparison_options, &json_options, &filter_options, &event_options,
		    &measure_options, &name_options },
	.operands = OPERANDS_ANY,
	.run = run_diff,
};
