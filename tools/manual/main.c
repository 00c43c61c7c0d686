#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "manual.h"

enum value_kind option_value_kind(const struct option_spec *option)
{
	if (!option_spec__needs_value(option))
		return VALUE_NONE;
	if (strchr(option->value, '|'))
		return VALUE_CHOICE;
	if (strstr(option->value, "FILE"))
		return VALUE_FILE;
	if (strstr(option->value, "DIR") || strstr(option->value, "PATH"))
		return VALUE_DIRECTORY;
	return strncmp(option->value, "PID", 3) == 0 ? VALUE_PID : VALUE_OTHER;
}

const struct option_spec *command_option(const struct command *command, int index)
{
	for (int i = 0; i < MAX_OPTION_GROUPS && command->groups[i]; i++)
		for (const struct option_spec *spec = command->groups[i]->options; spec->name;
		     spec++)
			if (index-- == 0)
				return spec;
	return NULL;
}

void print_choices(const struct option_spec *option)
{
	for (const char *text = option->value; *text; text++)
		putchar(*text == '|' ? ' ' : *text);
}

int main(int argc, char **argv)
{
	const char *wanted = argc == 2 ? argv[1] : "";

	if (strcmp(wanted, "bpfthr.1") == 0) {
		print_man_page();
	} else if (strcmp(wanted, "bpfthr.bash") == 0) {
		print_bash_completion();
	} else if (strcmp(wanted, "bpfthr.zsh") == 0) {
		print_zsh_completion();
	} else {
		fputs("usage: generate bpfthr.1|bpfthr.bash|bpfthr.zsh\n", stderr);
		return EXIT_USAGE;
	}
	return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
