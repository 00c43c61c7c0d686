/*
 * A parsed command line. Options are looked up by their long names.
 * Strings live as long as it does. Functions that return int have logged their failure.
 */
#pragma once

#include <stdint.h>

#include "base/string_pool.h"
#include "cli/command.h"
#include "session/chosen_target.h"

struct given_option {
	const struct option_spec *spec;
	const char *value;
	bool was_read; /* So that a warning comes once. */
};

struct arguments {
	const struct command *command;
	VECTOR(struct given_option) options;
	char **operands; /* Ends with NULL. */
	int operand_count;
	bool wants_help;
	struct string_pool respelled; /* Values that are not in argv as they stand. */
};

struct string_list {
	const char **items;
	size_t count, capacity;
};

/* argv[0] is the command's name. Free the result after a failure too. */
int arguments__parse(struct arguments *arguments, const struct command *command, int argc,
		     char **argv);
void arguments__free(struct arguments *arguments);
/* As if it had been given. Where the option lists its words, they are taken in any letter case. */
void arguments__add(struct arguments *arguments, const struct option_spec *spec, const char *value);

bool arguments__has(const struct arguments *arguments, const char *name);
/* The last use wins, so that a default can be overridden; a value that loses is warned of. */
const char *arguments__text(const struct arguments *arguments, const char *name,
			    const char *fallback);
/* Refuses a second value for these options, which choose data: it would be meant as "both". */
int arguments__at_most_one(const struct arguments *arguments, const char *const *names);
#define ARGUMENTS_AT_MOST_ONE(arguments, ...) \
	arguments__at_most_one(arguments, (const char *const[]){ __VA_ARGS__, NULL })
/* Appends the value of every use. */
void arguments__texts(const struct arguments *arguments, const char *name,
		      struct string_list *values);

/* These leave the result as it is when the option is absent. Zero is no duration and no size. */
int arguments__number(const struct arguments *arguments, const char *name, uint64_t least,
		      uint64_t most, uint64_t *number);
int arguments__duration(const struct arguments *arguments, const char *name, uint64_t *ns);
int arguments__size(const struct arguments *arguments, const char *name, uint64_t *bytes);
/* Appends the pids or tids of every use, which commas or white space separate. */
int arguments__ids(const struct arguments *arguments, const char *name, struct id_list *ids);
