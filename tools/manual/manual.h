/* Prints the man page and the completions from the command tables that --help uses. */
#pragma once

#include "cli/command.h"

enum value_kind {
	VALUE_NONE,
	VALUE_FILE,
	VALUE_DIRECTORY,
	VALUE_PID,
	VALUE_CHOICE, /* "a|b|c" */
	VALUE_OTHER,
};

enum value_kind option_value_kind(const struct option_spec *option);
/* Counting through all of its groups; NULL past the last. */
const struct option_spec *command_option(const struct command *command, int index);
/* With spaces between them. */
void print_choices(const struct option_spec *option);

void print_man_page(void);
void print_bash_completion(void);
void print_zsh_completion(void);
