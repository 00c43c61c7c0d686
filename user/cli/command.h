/* What a command declares. Parsing, --help, the man page and completions all come from this. */
#pragma once

#include <stdbool.h>

struct arguments;

struct option_spec {
	const char *name;  /* Without dashes. NULL ends a list. */
	char letter;	   /* 0 if it has none. */
	const char *value; /* As help shows it: "FILE", "DIR", "a|b|c". NULL for a switch. */
	const char *help;
};

/* A value such as "[=all]" may be left out, so it must be joined to its option. */
static inline bool option_spec__needs_value(const struct option_spec *spec)
{
	return spec->value && *spec->value != '[';
}

struct option_group {
	const char *title;
	const struct option_spec *options;
};

enum operands {
	OPERANDS_NONE,
	OPERANDS_ANY,	  /* Mixed with the options; the command checks how many. */
	OPERANDS_COMMAND, /* The first one ends the options. */
};

enum {
	MAX_OPTION_GROUPS = 8,
	EXIT_USAGE = 2
};

struct command {
	const char *name;
	const char *usage;	 /* What follows the name. */
	const char *summary;	 /* One line. */
	const char *description; /* Paragraphs, not wrapped. */
	const struct option_group *groups[MAX_OPTION_GROUPS];
	enum operands operands;
	bool is_service; /* It asks no debuginfod server that its own environment does not name. */
	int (*run)(const struct arguments *arguments); /* Returns the exit status. */
};

/* By its long name; NULL if the command has none such. */
const struct option_spec *command__option(const struct command *command, const char *name);

/* In the order that help lists them; ends with NULL. */
extern const struct command *const commands[];
