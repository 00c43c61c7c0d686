#include "cli/perf_habits.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>

#include "base/log.h"
#include "base/text.h"

#define SAMPLERS "record top daemon"
#define READERS "report annotate diff script"

enum value {
	NO_VALUE,
	VALUE,
	MAYBE_VALUE,
};

/* With neither `option` nor `advice`, it asks for what bpfthr does anyway, or has no need of. */
struct habit {
	const char *commands;
	const char *name;
	char letter;
	enum value value;
	const char *option; /* Gets `fixed`, or else each of the values that commas separate. */
	const char *fixed;
	const char *advice;
};

/* clang-format off */
static const struct habit habits[] = {
	{ SAMPLERS, "", .letter = 'g' },
	{ SAMPLERS, "call-graph", 0, .value = VALUE },
	{ SAMPLERS, "all-cpus", .option = "all", .fixed = "" },
	{ SAMPLERS, "stat", .letter = 0 },
	{ SAMPLERS, "timestamp", .letter = 'T' },
	{ SAMPLERS, "period", .letter = 'P' },
	{ SAMPLERS, "sample-cpu", .letter = 0 },
	{ SAMPLERS, "no-buildid", .letter = 'B' },
	{ SAMPLERS, "no-buildid-cache", .letter = 'N' },
	{ SAMPLERS, "compression-level", 'z', .value = MAYBE_VALUE },
	{ SAMPLERS, "clockid", 'k', .value = VALUE },
	{ SAMPLERS, "mmap-pages", 'm', VALUE, .advice = "Give the buffers' size in bytes, as in --buffer 64M." },
	{ SAMPLERS, "cpu", 'C', VALUE, .advice = "Use -a for all CPUs; `bpfthr script --json` gives each sample's CPU." },
	{ SAMPLERS, "", 'G', VALUE, .advice = "Use --cgroup PATH, or --container NAME." },
	{ SAMPLERS, "uid", 'u', VALUE, .advice = "Use -p \"$(pgrep -u USER)\", or --cgroup with the user's slice." },
	{ SAMPLERS, "delay", 'D', VALUE, .advice = "Record it all, and read a part, as in `bpfthr report --time 2s..`." },
	{ SAMPLERS, "no-inherit", 'i', .advice = "Use -t to record only chosen threads, or filter with --pid when you read the profile." },
	{ SAMPLERS, "branch-any", 'b', .advice = "Branch records are not sampled, and stacks are whole without them." },
	{ SAMPLERS, "branch-filter", 'j', VALUE, .advice = "Branch records are not sampled, and stacks are whole without them." },
	{ "record", "", .letter = 's' },
	{ "record", "switch-output", 0, MAYBE_VALUE, .advice = "`bpfthr daemon` writes a series of files." },
	{ "record", "switch-events", 0, .advice = "Use --off-cpu, which records waits and who ended them." },
	{ "top", "sort", 's', VALUE, .advice = "On the screen, f, t, p and c choose the view, and o the order." },
	{ "top", "children", 0, .advice = "On the screen, o changes the order." },
	{ "top " READERS, "stdio", .letter = 0 },
	{ "top " READERS, "stdio2", .letter = 0 },
	{ "top " READERS, "tui", .letter = 0 },
	{ "top " READERS, "no-children", .letter = 0 },
	{ "top daemon " READERS, "quiet", 'q', .option = "quiet", .fixed = "" },
	{ READERS, "force", .letter = 'f' },
	{ READERS, "inline", .letter = 0 },
	{ READERS, "demangle", .letter = 0 },
	{ READERS, "comms", 'c', VALUE, .option = "comm" },
	{ READERS, "dsos", 'd', VALUE, .option = "module" },
	{ READERS, "symbols", 'S', VALUE, .advice = "Use --focus REGEX for the stacks with a function, or `bpfthr annotate FUNCTION`." },
	{ READERS, "symfs", 0, VALUE, .advice = "Use --debug-dir DIR, which finds files by their build ids." },
	{ READERS, "vmlinux", 'k', VALUE, .advice = "The kernel's names are in the profile already. Leave it out." },
	{ READERS, "header", 0, .advice = "`bpfthr info` describes a profile." },
	{ READERS, "header-only", 0, .advice = "`bpfthr info` describes a profile." },
	{ "report diff", "children", .option = "sort", .fixed = "total" },
	{ "report diff", "percent-limit", 0, VALUE, .advice = "Choose the number of rows with -n." },
	{ "report", "", 's', VALUE, .option = "sort" },
	{ "report", "show-nr-samples", .letter = 0 },
	{ "report", "call-graph", 'g', MAYBE_VALUE, .option = "call-graph" },
	{ "report", "inverted", 'G', .option = "call-graph", .fixed = "caller" },
	{ "report", "hierarchy", 0, .advice = "Use --by with several words, as in --by process,function." },
	{ "annotate", "symbol", 's', VALUE, .advice = "Give the function without it: `bpfthr annotate FUNCTION`." },
	{ "annotate", "print-line", .letter = 'l' },
	{ "annotate", "source", .letter = 0 },
	{ "script", "fields", 'F', VALUE, .advice = "--json has every field, and `bpfthr export -f perf-script` is what perf's tools read." },
};
/* clang-format on */

/* Any command may be given these, though few list them. */
static const struct option_spec call_graph = { .name = "call-graph" }, quiet = { .name = "quiet" };

static bool has_word(const char *words, const char *word, char separator)
{
	for (const char *end; *words; words = end + (*end != 0)) {
		end = strchrnul(words, separator);
		if ((size_t)(end - words) == strlen(word) && !strncasecmp(words, word, end - words))
			return true;
	}
	return false;
}

void perf_habits_add_letters(const struct command *command, struct buffer *letters)
{
	static const char *const endings[] = { "", ":", "::" };

	for (const struct habit *habit = habits; habit < habits + ARRAY_SIZE(habits); habit++)
		if (habit->letter && has_word(habit->commands, command->name, ' ') &&
		    !strchr(buffer__string(letters), habit->letter))
			buffer__format(letters, "%c%s", habit->letter, endings[habit->value]);
}

/* By its letter or, if that is 0, by the long option in `word`. */
static const struct habit *find_habit(const struct command *command, int letter, const char *word)
{
	AUTO_FREE char *name = string_copy_n(word, strcspn(word, "="));

	for (const struct habit *habit = habits; habit < habits + ARRAY_SIZE(habits); habit++)
		if (has_word(habit->commands, command->name, ' ') &&
		    (letter ? letter == habit->letter
			    : *habit->name && text_starts_with(name, "--") &&
				      strcmp(name + 2, habit->name) == 0))
			return habit;
	return NULL;
}

static const char *take_value(const struct command *command, const struct habit *habit,
			      const char *attached, char **argv)
{
	const char *next = argv[optind];

	if (attached || habit->value == NO_VALUE || !next)
		return attached;
	if (habit->value == MAYBE_VALUE && (*next == '-' || command->operands != OPERANDS_NONE))
		return NULL;
	return argv[optind++];
}

static bool add_values(struct arguments *arguments, const char *name, const char *values)
{
	const struct option_spec *spec = strcmp(name, call_graph.name) == 0 ? &call_graph
					 : strcmp(name, quiet.name) == 0
						 ? &quiet
						 : command__option(arguments->command, name);
	AUTO_FREE char *copy = string_copy(values);
	char *rest = copy;

	for (const char *value; spec && (value = strsep(&rest, ","));)
		arguments__add(arguments, spec, value);
	return spec;
}

int perf_habits_take(struct arguments *arguments, int code, char **argv)
{
	const struct command *command = arguments->command;
	const bool is_refused = code == '?' || code == ':';
	const int letter = is_refused ? optopt : code;
	const char *word = argv[optind - 1], *equals = strchr(word, '=');
	const struct habit *habit = find_habit(command, letter, word);

	/* A long option of the command's own that was misused leaves its letter too. */
	if (!habit || (letter && is_refused && text_starts_with(word, "--")))
		return 0;
	AUTO_FREE char *typed =
		letter ? string_format("-%c", letter) : string_format("--%s", habit->name);
	const char *value = take_value(command, habit,
				       letter	? (is_refused ? NULL : optarg)
				       : equals ? equals + 1
						: NULL,
				       argv);

	if (habit->advice)
		return log_error(-EINVAL, "%s does not take perf's %s. %s", command->name, typed,
				 habit->advice);
	if (habit->value == VALUE && (!value || *value == '-'))
		return log_error(-EINVAL, "%s needs a value.", typed);
	if (habit->option && !add_values(arguments, habit->option, habit->fixed ?: value ?: ""))
		return log_error(-EINVAL, "%s has no option %s. See `bpfthr %s --help`.",
				 command->name, typed, command->name);
	return 1;
}

bool perf_habits_give_back(const struct option_spec *spec, char **argv)
{
	/* To `perf report`, -n adds a column of samples. */
	if (strcmp(spec->name, "rows") != 0 || optarg != argv[optind - 1] ||
	    strcmp(argv[optind - 2], "-n") != 0 || *optarg != '-' ||
	    isdigit((unsigned char)optarg[1]))
		return false;
	optind--;
	return true;
}

/* perf's keys sort rows and choose their columns at once. */
static int translate_sort_key(struct arguments *arguments, const char *key)
{
	static const struct {
		const char *keys, *option, *value;
	} meanings[] = {
		{ "dso", "by", "module" },
		{ "sym symbol", "by", "function" },
		{ "pid tgid", "by", "process" },
		{ "tid", "by", "thread" },
		{ "srcline", "by", "line" },
		{ "srcfile", "by", "file" },
		{ "self overhead period sample", "sort", "self" },
		{ "total overhead_children", "sort", "total" },
	};
	const struct option_spec *by = command__option(arguments->command, "by");

	for (size_t i = 0; i < ARRAY_SIZE(meanings); i++)
		if (has_word(meanings[i].keys, key, ' '))
			return add_values(arguments, meanings[i].option, meanings[i].value)
				       ? 0
				       : -EINVAL;
	if (has_word(by->value, key, '|'))
		return add_values(arguments, "by", key) ? 0 : -EINVAL;
	return log_error(
		-EINVAL,
		"--sort takes self or total, or perf's comm, pid, tid, dso, sym, srcline or srcfile, not \"%s\". See also --by.",
		key);
}

static int settle_sort(struct arguments *arguments)
{
	struct string_list lists = { 0 };
	size_t kept = 0;
	int error = 0;

	arguments__texts(arguments, "sort", &lists);
	vector_for_each(given, &arguments->options)
		if (strcmp(given->spec->name, "sort") != 0)
			arguments->options.items[kept++] = *given;
	arguments->options.count = kept;
	vector_for_each(list, &lists) {
		AUTO_FREE char *copy = string_copy(*list);

		for (char *rest = copy, *key; !error && (key = strsep(&rest, ", "));)
			error = translate_sort_key(arguments, key);
	}
	vector_free(&lists);
	return error;
}

/* Another view wins, since perf's users add -g to everything. */
static int settle_call_graph(struct arguments *arguments)
{
	static const char *const views[] = { "by", "callers", "callees", "lines", "timeline" };
	bool wants_tree = arguments__has(arguments, call_graph.name);

	vector_for_each(given, &arguments->options) {
		if (given->spec == &call_graph && strcasecmp(given->value, "folded") == 0)
			return log_error(-EINVAL,
					 "for folded stacks, use `bpfthr export -f folded`.");
		wants_tree &= given->spec != &call_graph || strcasecmp(given->value, "none") != 0;
	}
	for (size_t i = 0; i < ARRAY_SIZE(views); i++)
		wants_tree &= !arguments__has(arguments, views[i]);
	if (wants_tree)
		add_values(arguments, "tree", "");
	return 0;
}

int perf_habits_settle(struct arguments *arguments)
{
	if (strcmp(arguments->command->name, "report") != 0)
		return 0;
	return settle_sort(arguments) ?: settle_call_graph(arguments);
}

const char *perf_command_advice(const char *name)
{
	static const struct {
		const char *names, *advice;
	} commands_of_perf[] = {
		{ "stat",
		  "`bpfthr record -e EVENT` gives an event's total, and where it came from." },
		{ "sched lock timechart",
		  "`bpfthr record --off-cpu` records waits, and who ended them." },
		{ "probe trace",
		  "`bpfthr record -e` takes a function or a tracepoint; see `bpfthr list`." },
		{ "evlist buildid-list", "`bpfthr info` describes a profile." },
		{ "archive inject buildid-cache",
		  "A profile holds its names, so it can be read anywhere as it is." },
		{ "flamegraph data",
		  "Use `bpfthr export`, as in `bpfthr export -o profile.html`." },
	};

	for (size_t i = 0; i < ARRAY_SIZE(commands_of_perf); i++)
		if (has_word(commands_of_perf[i].names, name, ' '))
			return commands_of_perf[i].advice;
	return NULL;
}
