#include "cli/help.h"

#include <stdio.h>
#include <string.h>

enum {
	PAGE_WIDTH = 80,
	OPTION_WIDTH = 28
};

/* The cursor is at column `indent` already. */
static void print_wrapped(const char *text, int indent)
{
	for (int column = indent; *text;) {
		const int length = (int)strcspn(text, " \n");

		if (column > indent && column + 1 + length > PAGE_WIDTH)
			column = printf("\n%*s", indent, "") - 1;
		column += printf("%s%.*s", column > indent ? " " : "", length, text);
		text += length;
		if (*text == '\n')
			column = printf("\n%*s", indent, "") - 1;
		text += *text != 0;
	}
	putchar('\n');
}

static void print_option(const struct option_spec *option)
{
	int column = option->letter ? printf("  -%c, ", option->letter) : printf("      ");

	column += printf("--%s", option->name);
	if (option->value)
		column +=
			printf("%s%s", option_spec__needs_value(option) ? " " : "", option->value);
	if (column + 2 > OPTION_WIDTH)
		column = printf("\n") - 1;
	printf("%*s", OPTION_WIDTH - column, "");
	print_wrapped(option->help, OPTION_WIDTH);
}

void help_print_command(const struct command *command)
{
	printf("Usage: bpfthr %s %s\n\n", command->name, command->usage);
	print_wrapped(command->description, 0);
	for (int i = 0; i < MAX_OPTION_GROUPS && command->groups[i]; i++) {
		printf("\n%s:\n", command->groups[i]->title);
		for (const struct option_spec *spec = command->groups[i]->options; spec->name;
		     spec++)
			print_option(spec);
	}
}

void help_print_overview(void)
{
	puts("Usage: bpfthr COMMAND [OPTIONS]\n\n"
	     "A sampling profiler that gives every sample its thread, program and whole stack.\n\n"
	     "Commands:");
	for (const struct command *const *command = commands; *command; command++)
		printf("  %-9s %s\n", (*command)->name, (*command)->summary);
	puts("\nStart with `sudo bpfthr record -- COMMAND`, then `bpfthr report`.\n"
	     "`bpfthr COMMAND --help` lists a command's options; `bpfthr --version` the version.");
}
