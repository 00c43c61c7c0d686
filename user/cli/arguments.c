#include "cli/arguments.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>

#include "base/buffer.h"
#include "base/log.h"
#include "base/units.h"
#include "cli/perf_habits.h"

enum {
	FIRST_LONG_CODE = 256
};

/* A command's options in getopt's terms. */
struct option_tables {
	VECTOR(const struct option_spec *) specs;
	VECTOR(struct option) longs;
	struct buffer letters;
};

static void option_tables__free(struct option_tables *tables)
{
	vector_free(&tables->specs);
	vector_free(&tables->longs);
	buffer__free(&tables->letters);
}

static void add_option(struct option_tables *tables, const struct option_spec *spec)
{
	const int code = spec->letter ?: FIRST_LONG_CODE + (int)tables->specs.count;

	vector_push(&tables->specs, spec);
	vector_push(&tables->longs,
		    (struct option){ .name = spec->name,
				     .has_arg = option_spec__needs_value(spec) ? required_argument
						: spec->value		       ? optional_argument
									       : no_argument,
				     .val = code });
	if (spec->letter)
		buffer__format(&tables->letters, "%c%s", spec->letter, spec->value ? ":" : "");
}

static const struct option_spec *spec_of(const struct option_tables *tables, int code)
{
	for (size_t i = 0; i < tables->specs.count; i++)
		if (tables->longs.items[i].val == code)
			return tables->specs.items[i];
	return NULL;
}

/* Lists the long options that begin as `word` does. */
static void list_candidates(const struct option_tables *tables, const char *word,
			    struct buffer *list)
{
	const char *start = word + strspn(word, "-");

	for (const struct option *option = tables->longs.items; option->name; option++)
		if (strncmp(option->name, start, strcspn(start, "=")) == 0)
			buffer__format(list, "%s--%s", list->size ? ", " : "", option->name);
}

static bool takes_ids(const struct option_spec *spec)
{
	return spec->value && strstr(spec->value, "ID,...");
}

static int refuse_missing_value(const struct option_spec *spec)
{
	return log_error(-EINVAL, "--%s needs a value: --%s %s.%s", spec->name, spec->name,
			 spec->value,
			 takes_ids(spec) ? " If it came from $(pgrep ...), nothing matched." : "");
}

/* An unquoted $(pgrep ...) gives no word, so that the next option is taken, or several. */
static int check_ids(const struct command *command, const struct option_spec *spec,
		     const char *value, const char *next)
{
	if (value[0] == '-' && !isdigit((unsigned char)value[1]))
		return refuse_missing_value(spec);
	if (!next || !isdigit((unsigned char)*next) || next[strspn(next, "0123456789,")] ||
	    (command->operands == OPERANDS_ANY && access(next, F_OK) == 0))
		return 0;
	return log_error(
		-EINVAL,
		"--%s takes its ids as one word, and \"%s\" is another. Join them with commas, or put them in quotes, as in -%c \"$(pgrep NAME)\".%s",
		spec->name, next, spec->letter,
		command->operands == OPERANDS_COMMAND ? " For a time limit, use -d." : "");
}

/* Says why getopt_long refused `word`. */
static int refuse_option(const struct command *command, const struct option_tables *tables,
			 const char *word)
{
	const struct option_spec *spec = spec_of(tables, optopt);
	const char letter[] = { '-', (char)optopt, 0 };
	AUTO(buffer__free) struct buffer meant = { 0 };

	if (spec && spec->value)
		return refuse_missing_value(spec);
	if (spec)
		return log_error(-EINVAL, "--%s takes no value.", spec->name);
	if (!optopt)
		list_candidates(tables, word, &meant);
	if (meant.size)
		return log_error(-EINVAL, "%s could be any of %s. Give one in full.", word,
				 buffer__string(&meant));
	return log_error(-EINVAL, "%s has no option %s. See `bpfthr %s --help`.", command->name,
			 optopt ? letter : word, command->name);
}

static int refuse_operand(const struct arguments *arguments, const struct option_tables *tables,
			  const struct given_option *before)
{
	const struct command *command = arguments->command;
	const char *word = arguments->operands[0];

	if (spec_of(tables, 'i') && (strstr(word, ".data") || access(word, F_OK) == 0))
		return log_error(
			-EINVAL,
			"%s does not expect \"%s\". To read that profile, put -i before it.",
			command->name, word);
	if (before->spec)
		return log_error(
			-EINVAL,
			"%s does not expect \"%s\". If it belongs to the value of --%s, put that in quotes: \"%s %s\".",
			command->name, word, before->spec->name, before->value, word);
	return log_error(-EINVAL, "%s does not expect \"%s\". Usage: bpfthr %s %s", command->name,
			 word, command->name, command->usage);
}

const struct option_spec *command__option(const struct command *command, const char *name)
{
	for (int i = 0; i < MAX_OPTION_GROUPS && command->groups[i]; i++)
		for (const struct option_spec *spec = command->groups[i]->options; spec->name;
		     spec++)
			if (strcmp(spec->name, name) == 0)
				return spec;
	return NULL;
}

void arguments__add(struct arguments *arguments, const struct option_spec *spec, const char *value)
{
	AUTO_FREE char *copy = string_copy(value);
	const bool lists_words =
		spec->value && islower((unsigned char)spec->value[strspn(spec->value, "[=")]);

	for (char *at = copy; lists_words && *at; at++)
		*at = (char)tolower((unsigned char)*at);
	vector_push(
		&arguments->options,
		(struct given_option){ .spec = spec,
				       .value = string_pool__keep(&arguments->respelled, copy) });
}

int arguments__parse(struct arguments *arguments, const struct command *command, int argc,
		     char **argv)
{
	static const struct option_spec help = { .name = "help", .letter = 'h' };
	AUTO(option_tables__free) struct option_tables tables = { 0 };

	*arguments = (struct arguments){ .command = command };
	buffer__add_string(&tables.letters, command->operands == OPERANDS_COMMAND ? "+:" : ":");
	add_option(&tables, &help);
	for (int i = 0; i < MAX_OPTION_GROUPS && command->groups[i]; i++)
		for (const struct option_spec *spec = command->groups[i]->options; spec->name;
		     spec++)
			add_option(&tables, spec);
	vector_push(&tables.longs, (struct option){ 0 });
	perf_habits_add_letters(command, &tables.letters);

	const char *letters = buffer__string(&tables.letters);
	struct given_option before_operand = { 0 };

	optind = 0;
	for (int code; (code = getopt_long(argc, argv, letters, tables.longs.items, NULL)) != -1;) {
		const struct option_spec *spec = spec_of(&tables, code);
		const int habit = spec ? perf_habits_give_back(spec, argv)
				       : perf_habits_take(arguments, code, argv);

		if (habit < 0)
			return habit;
		if (habit)
			continue;
		if (!spec)
			return refuse_option(command, &tables, argv[optind - 1]);
		arguments->wants_help |= spec == &help;
		arguments__add(arguments, spec, optarg ?: "");
		if (takes_ids(spec) && check_ids(command, spec, optarg ?: "", argv[optind]))
			return -EINVAL;
		if (!before_operand.spec && optarg && optind < argc && argv[optind][0] != '-')
			before_operand = *vector_last(&arguments->options);
	}
	arguments->operands = argv + optind;
	arguments->operand_count = argc - optind;
	if (command->operands == OPERANDS_NONE && arguments->operand_count)
		return refuse_operand(arguments, &tables, &before_operand);
	return perf_habits_settle(arguments);
}

void arguments__free(struct arguments *arguments)
{
	vector_free(&arguments->options);
	string_pool__free(&arguments->respelled);
}

static struct given_option *last_use(const struct arguments *arguments, const char *name)
{
	struct given_option *last = NULL;

	vector_for_each(given, &arguments->options)
		if (strcmp(given->spec->name, name) == 0)
			last = given;
	return last;
}

static bool overrides_another(const struct arguments *arguments, const struct given_option *last)
{
	vector_for_each(given, &arguments->options)
		if (given->spec == last->spec && strcmp(given->value, last->value) != 0)
			return true;
	return false;
}

const char *arguments__text(const struct arguments *arguments, const char *name,
			    const char *fallback)
{
	struct given_option *last = last_use(arguments, name);

	if (!last)
		return fallback;
	if (!last->was_read && overrides_another(arguments, last))
		log_warning("--%s takes one value, so only the last one given counts.", name);
	last->was_read = true;
	return last->value;
}

int arguments__at_most_one(const struct arguments *arguments, const char *const *names)
{
	for (; *names; names++) {
		const struct given_option *last = last_use(arguments, *names);

		if (last && overrides_another(arguments, last))
			return log_error(
				-EINVAL,
				"--%s was given more than once, but takes one value. Give one, and run the command again for another.",
				*names);
	}
	return 0;
}

bool arguments__has(const struct arguments *arguments, const char *name)
{
	return last_use(arguments, name) != NULL;
}

void arguments__texts(const struct arguments *arguments, const char *name,
		      struct string_list *values)
{
	vector_for_each(given, &arguments->options)
		if (strcmp(given->spec->name, name) == 0)
			vector_push(values, given->value);
}

int arguments__number(const struct arguments *arguments, const char *name, uint64_t least,
		      uint64_t most, uint64_t *number)
{
	const char *text = arguments__text(arguments, name, NULL);

	if (!text || (units_parse_count(text, number) && *number >= least && *number <= most))
		return 0;
	return log_error(-EINVAL,
			 "--%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not \"%s\".",
			 name, least, most, text);
}

int arguments__duration(const struct arguments *arguments, const char *name, uint64_t *ns)
{
	const char *text = arguments__text(arguments, name, NULL);

	if (!text || (units_parse_duration(text, ns) && *ns))
		return 0;
	return log_error(
		-EINVAL,
		"--%s takes a duration such as 500ms, 10s, 5m, 2h, 7d or 4w, not \"%s\".%s", name,
		text, units_duration_hint(text));
}

int arguments__size(const struct arguments *arguments, const char *name, uint64_t *bytes)
{
	const char *text = arguments__text(arguments, name, NULL);

	if (!text || (units_parse_size(text, bytes) && *bytes))
		return 0;
	return log_error(-EINVAL, "--%s takes a size such as 512K, 64M or 2G, not \"%s\".", name,
			 text);
}

static bool parse_ids(const char *text, struct id_list *ids)
{
	AUTO_FREE char *copy = string_copy(text);
	const size_t before = ids->count;
	char *rest = copy;

	for (const char *word; (word = strsep(&rest, ", \t\r\n"));) {
		uint64_t id;

		if (!*word)
			continue;
		if (!units_parse_count(word, &id) || !id || id > INT32_MAX)
			return false;
		vector_push(ids, (int32_t)id);
	}
	return ids->count > before;
}

int arguments__ids(const struct arguments *arguments, const char *name, struct id_list *ids)
{
	vector_for_each(given, &arguments->options)
		if (strcmp(given->spec->name, name) == 0 && !parse_ids(given->value, ids))
			return log_error(-EINVAL, "--%s takes ids such as 1200,1201, not \"%s\".",
					 name, given->value);
	return 0;
}
