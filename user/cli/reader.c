#include "cli/reader.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "naming/rename.h"
#include "profile/piped.h"
#include "query/mismatch.h"
#include "query/period.h"
#include "query/words.h"

const struct option_group input_options = {
	"Input",
	(const struct option_spec[]){
		{ "input", 'i', "FILE",
		  "A profile, a daemon's folder, or - for a pipe (default: " DEFAULT_PROFILE
		  "); repeat it to join several" },
		{ 0 },
	},
};

const struct option_group filter_options = {
	"Filters",
	(const struct option_spec[]){
		{ "pid", 'p', "PID,...", "Only these processes" },
		{ "tid", 't', "TID,...", "Only these threads" },
		{ "comm", 0, "NAME", "Only threads with this name; * and ? match as in a shell" },
		{ "exe", 0, "NAME", "Only this program, by its path or file name" },
		{ "container", 0, "NAME",
		  "Only this container, by its name, its pod or the start of its id" },
		{ "module", 0, "NAME",
		  "Only the self time of this binary, library or source file" },
		{ "focus", 0, "REGEX", "Only stacks with a function that matches" },
		{ "ignore", 0, "REGEX", "Leave out stacks with a function that matches" },
		{ "time", 0, "FROM..TO",
		  "Only this period, as times since the start (6.3s..6.5s) or clock times (03:12..03:15)" },
		{ "since", 0, "TIME",
		  "Only from this clock time (03:12), or from this long ago (10m)" },
		{ "until", 0, "TIME", "Only up to this time" },
		{ 0 },
	},
};

const struct option_group measure_options = {
	"Measure",
	(const struct option_spec[]){
		{ "on-cpu", 0, NULL, "Time spent running" },
		{ "off-cpu", 0, NULL, "Time spent waiting, if it was recorded with --off-cpu" },
		{ "wall", 0, NULL, "Both together" },
		{ 0 },
	},
};

const struct option_group event_options = {
	"Event",
	(const struct option_spec[]){
		{ "event", 'e', "NAME",
		  "Show this event; `bpfthr info` lists the recorded events" },
		{ 0 },
	},
};

#define FRAME_OPTIONS                                                                                                        \
	{ "all-frames", 0, NULL,                                                                                             \
	  "Also show the native frames of interpreters and other runtimes" },                                                \
	{                                                                                                                    \
		"fold", 0, "WHAT",                                                                                           \
			"Hide some frames and charge their time to their callers; give kernel, libraries or a module's name" \
	}

const struct option_group frame_options = {
	"Names",
	(const struct option_spec[]){ FRAME_OPTIONS, { 0 } },
};

const struct option_group name_options = {
	"Names",
	(const struct option_spec[]){
		FRAME_OPTIONS,
		{ "full-names", 0, NULL, "Keep template arguments and parameters in names" },
		{ "debug-dir", 0, "DIR",
		  "Look up function names and lines again, in the debug files in this folder" },
		{ 0 },
	},
};

const struct option_group json_options = {
	"Output",
	(const struct option_spec[]){
		{ "json", 0, NULL, "Print JSON" },
		{ 0 },
	},
};

static int read_ids(const struct arguments *arguments, const char *name, filter_ids *ids)
{
	struct id_list given = { 0 };
	const int error = arguments__ids(arguments, name, &given);

	*ids = (filter_ids){ given.items, given.count, given.capacity };
	return error;
}

static int read_patterns(const struct arguments *arguments, const char *name,
			 filter_patterns *patterns)
{
	struct string_list given = { 0 };

	arguments__texts(arguments, name, &given);
	*patterns = (filter_patterns){ given.items, given.count, given.capacity };
	vector_for_each(pattern, patterns)
		if (!**pattern)
			return log_error(-EINVAL, "--%s was given an empty value.", name);
	return 0;
}

int reader_folding(const struct arguments *arguments, struct folding *folding)
{
	filter_patterns words = { 0 };
	const int error = read_patterns(arguments, "fold", &words);

	folding->keeps_machinery = arguments__has(arguments, "all-frames");
	vector_for_each(word, &words) {
		if (strcasecmp(*word, "libraries") == 0)
			folding->libraries = folding->kernel = true;
		else if (strcasecmp(*word, "kernel") == 0)
			folding->kernel = true;
		else
			vector_push(&folding->modules, *word);
	}
	vector_free(&words);
	return error;
}

static bool is_by_clock(const char *range)
{
	return range && strpbrk(range, ":@");
}

static int read_filter(const struct arguments *arguments, struct filter *filter)
{
	const char *time = arguments__text(arguments, "time", NULL);

	if (read_ids(arguments, "pid", &filter->pids) ||
	    read_ids(arguments, "tid", &filter->tids) ||
	    read_patterns(arguments, "comm", &filter->comms) ||
	    read_patterns(arguments, "exe", &filter->exes) ||
	    read_patterns(arguments, "container", &filter->containers) ||
	    read_patterns(arguments, "module", &filter->modules) ||
	    read_patterns(arguments, "focus", &filter->focus) ||
	    read_patterns(arguments, "ignore", &filter->ignore))
		return -EINVAL;
	return time && !is_by_clock(time) ? filter__parse_time(filter, time) : 0;
}

static int read_measure(const struct arguments *arguments, enum measure_kind *measure)
{
	static const char *const options[] = {
		[MEASURE_EVENT] = "on-cpu",
		[MEASURE_OFF_CPU] = "off-cpu",
		[MEASURE_WALL] = "wall",
	};
	const char *chosen = NULL;

	for (enum measure_kind each = 0; each < ARRAY_SIZE(options); each++) {
		if (!arguments__has(arguments, options[each]))
			continue;
		if (chosen)
			return log_error(
				-EINVAL,
				"--%s and --%s are different measures. Choose one; --wall joins running and waiting.",
				chosen, options[each]);
		chosen = options[each];
		*measure = each;
	}
	return 0;
}

static int read_period(const struct arguments *arguments, struct profile_period *period)
{
	const char *time = arguments__text(arguments, "time", NULL);
	const uint64_t now = clock_read(CLOCK_REALTIME);
	struct profile_period part = { 0 };

	if ((!period->since && !period->until &&
	     period_parse(arguments__text(arguments, "since", NULL),
			  arguments__text(arguments, "until", NULL), now, period)) ||
	    (is_by_clock(time) && period_parse_range(time, now, &part)))
		return -EINVAL;
	period->since = MAX(period->since, part.since);
	period->until = MIN(period->until ?: part.until, part.until ?: period->until);
	if (period->until && period->until <= period->since)
		return log_error(-EINVAL,
				 "--time \"%s\" is outside the chosen period. Give one of the two.",
				 time);
	return 0;
}

static bool is_folder(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static int require_overlap(const struct reader *reader, struct profile_period period)
{
	const struct profile *part = reader->profile;
	struct profile *whole = NULL;

	if ((!period.since && !period.until) || part->end > part->start || part->sample_count ||
	    part->wait_count)
		return 0;
	/* A folder has been judged by its listing, and may be too large to load whole. */
	if (is_folder(reader->path))
		return 0;
	const int error =
		profile__load(reader->path, (struct profile_period){ 0 }, &whole)
			?: log_error(
				   -ENOENT,
				   "%s has nothing from that period: it lasts %s from %s. Choose a period within that.",
				   reader->path, units_duration(whole->end - whole->start).text,
				   clock_time_text(whole->start_unix_ns).text);

	profile__free(whole);
	return error;
}

static void list_inputs(const struct arguments *arguments, const char *path,
			struct string_list *paths)
{
	if (!path)
		arguments__texts(arguments, "input", paths);
	if (!paths->count)
		vector_push(paths, path ?: DEFAULT_PROFILE);
	vector_for_each(each, paths)
		*each = strcmp(*each, "-") == 0 ? "/dev/stdin" : *each;
}

static int load(struct reader *reader, const struct arguments *arguments,
		struct reader_request request)
{
	struct string_list paths = { 0 };
	int error = 0;

	list_inputs(arguments, request.path, &paths);
	vector_for_each(path, &paths) {
		buffer__format(&reader->title, "%s%s", path > paths.items ? " + " : "", *path);
		error = error ?: piped_profile_make_seekable(*path);
		reader->options.by_clock |= is_folder(*path);
	}
	reader->path = buffer__string(&reader->title);
	error = error ?: profile__load_all(paths.items, paths.count, request.period, &reader->profile)
		?: paths.count == 1 ? require_overlap(reader, request.period) : 0;
	vector_free(&paths);
	return error;
}

static int rename_anew(struct profile *profile, const struct arguments *arguments)
{
	struct string_list folders = { 0 };

	arguments__texts(arguments, "debug-dir", &folders);
	vector_push(&folders, NULL);
	const int error = profile__rename(profile, folders.items);

	vector_free(&folders);
	return error;
}

static int require_waits(const struct reader *reader)
{
	const struct profile_recording *recording = &reader->profile->recording;

	/* With no rate, it was cut off before it said what it is. */
	if (recording->off_cpu || !recording->rate_hz || reader->profile->wait_count ||
	    (reader->options.measure != MEASURE_OFF_CPU && reader->options.measure != MEASURE_WALL))
		return 0;
	return log_error(-ENOENT, "%s has %s. To see waits, record with --off-cpu.", reader->path,
			 cpu_event_of(reader->profile) ? "only CPU samples" : "no event off-cpu");
}

static int complain_of_absence(const struct reader *reader, const char *prefix, const char *name)
{
	AUTO(buffer__free) struct buffer present = { 0 };

	events_add_names(reader->profile, &present);
	log_failure("%s has no %s%s. Its events, for --event, are: %s.", reader->path, prefix, name,
		    present.size ? buffer__string(&present) : "none");
	return EXIT_FAILURE;
}

/* The exact name, or else one that differs only in case. */
static bool find_event(const struct profile *profile, const char *name, uint32_t *found)
{
	*found = UINT32_MAX;
	for (uint32_t event = 0; event < profile->events.count; event++)
		if (is_recorded(profile, event) &&
		    (*found == UINT32_MAX ? strcasecmp : strcmp)(profile->events.items[event].name,
								 name) == 0)
			*found = event;
	return *found != UINT32_MAX;
}

/* Returns an exit status. */
static int choose_event(struct reader *reader, const struct arguments *arguments,
			bool keeps_measure)
{
	const struct profile *profile = reader->profile;
	struct query_options *options = &reader->options;
	const char *name = arguments__text(arguments, "event", NULL);
	const bool needs_cpu =
		arguments__has(arguments, "on-cpu") || arguments__has(arguments, "wall");

	if (!name) {
		options->event = needs_cpu ? cpu_event_of(profile) : 0;
		return needs_cpu && !options->event && profile->events.count > FIRST_EVENT
			       ? complain_of_absence(reader, "", "CPU time")
			       : EXIT_SUCCESS;
	}
	if (!find_event(profile, name, &options->event))
		return complain_of_absence(reader, "event ", name);
	const bool is_waits = options->event == WAITS_EVENT;

	if (needs_cpu && profile->events.items[options->event].unit != UNIT_NANOSECONDS)
		return log_error(
			EXIT_USAGE,
			"%s is not a time, so --on-cpu and --wall do not apply to it. Leave them out.",
			name);
	if (is_waits ? needs_cpu : arguments__has(arguments, "off-cpu"))
		return log_error(EXIT_USAGE,
				 "--event %s and --%s are different measures. Choose one.", name,
				 !is_waits			    ? "off-cpu"
				 : options->measure == MEASURE_WALL ? "wall"
								    : "on-cpu");
	if (!needs_cpu && !keeps_measure)
		options->measure = is_waits ? MEASURE_OFF_CPU : MEASURE_EVENT;
	return EXIT_SUCCESS;
}

void reader__mention_other_events(const struct reader *reader, const struct arguments *arguments)
{
	const struct measure *measure = &reader->query->measure;
	AUTO_FREE char *others = measure__mention_others(measure, reader->profile);

	if (others && measure->kind == MEASURE_EVENT && !arguments__has(arguments, "event") &&
	    !arguments__has(arguments, "on-cpu"))
		log_info("this is of %s. %s", measure->name, others);
}

int reader__require_match(const struct reader *reader)
{
	const int found =
		filter__is_empty(reader->query->filter) ? 1 : query__has_samples(reader->query);

	if (!found)
		mismatch_explain(reader->query);
	return found > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

int reader__open(struct reader *reader, const struct arguments *arguments,
		 struct reader_request request)
{
	*reader = (struct reader){
		.options.measure = request.measure,
		.options.names = arguments__has(arguments, "full-names") ? NAME_FULL : NAME_SHORT,
	};
	if (ARGUMENTS_AT_MOST_ONE(arguments, "time", "since", "until", "event") ||
	    read_filter(arguments, &reader->options.filter) ||
	    reader_folding(arguments, &reader->options.folding) ||
	    read_measure(arguments, &reader->options.measure) ||
	    read_period(arguments, &request.period))
		return EXIT_USAGE;
	reader->options.period = request.period;
	if (load(reader, arguments, request) || require_waits(reader) ||
	    rename_anew(reader->profile, arguments))
		return EXIT_FAILURE;
	const int status = choose_event(reader, arguments, request.keeps_measure);

	if (status)
		return status;
	if (query__new(reader->profile, &reader->options, &reader->query))
		return EXIT_USAGE;
	return request.may_match_nothing ? EXIT_SUCCESS : reader__require_match(reader);
}

void reader__close(struct reader *reader)
{
	query__free(reader->query);
	profile__free(reader->profile);
	filter__free(&reader->options.filter);
	folding__free(&reader->options.folding);
	buffer__free(&reader->title);
}

int reader_run(const struct arguments *arguments, reader_view *view)
{
	AUTO(reader__close) struct reader reader = { 0 };
	struct page page = page__on(stdout);
	const int status = reader__open(&reader, arguments,
					(struct reader_request){ .measure = MEASURE_EVERY });

	if (status)
		return status;
	return view(&reader, arguments__has(arguments, "json"), &page) ? EXIT_FAILURE
								       : EXIT_SUCCESS;
}

int reader_rows(const struct arguments *arguments, size_t *rows)
{
	uint64_t number = 0;
	const int error = arguments__number(arguments, "rows", 0, UINT32_MAX, &number);

	if (arguments__has(arguments, "rows"))
		*rows = number ?: SIZE_MAX;
	return error;
}

int reader_sort(const struct arguments *arguments, const char *usual, const char *other,
		bool *is_other)
{
	const char *order = arguments__text(arguments, "sort", usual);

	*is_other = strcmp(order, other) == 0;
	if (*is_other || strcmp(order, usual) == 0)
		return 0;
	return log_error(-EINVAL, "--sort takes %s or %s, not \"%s\".", usual, other, order);
}

int reader_check_output(const struct arguments *arguments, const char *input, const char *output)
{
	struct string_list paths = { 0 };
	struct stat one, other;
	bool is_same = false;

	list_inputs(arguments, input, &paths);
	vector_for_each(path, &paths)
		is_same |=
			!stat(*path, &one) && !stat(output, &other) && file_is_same(&one, &other);
	vector_free(&paths);
	if (!is_same)
		return 0;
	return log_error(-EINVAL, "%s is the profile itself. Choose another name with -o.", output);
}
