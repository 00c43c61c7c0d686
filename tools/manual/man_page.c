#include <stdio.h>
#include <string.h>

#include "manual.h"

static const char opening[] =
	".nh\n.ad l\n"
	".SH NAME\n"
	"bpfthr \\- sampling profiler that gives every sample its thread, program and whole stack\n"
	".SH SYNOPSIS\n"
	".B bpfthr\n.I COMMAND\n.RI [ OPTIONS ]\n"
	".SH DESCRIPTION\n"
	"bpfthr shows where programs spend their time, without rebuilding them.\n"
	"Recording needs root, and Linux 6.1 or later with BTF.\n"
	"A profile is one file, which opens without privileges and without the profiled binaries.\n"
	"Data goes to standard output, and messages to standard error.\n"
	".PP\nStart with\n.BR \"sudo bpfthr record \\-\\- COMMAND\" ,\nthen\n.BR \"bpfthr report\" .\n";

static const char closing[] =
	".SH ENVIRONMENT\n"
	".TP\n.B BPFTHR_DEBUG\nIf set, adds messages for finding faults in bpfthr itself.\n"
	".TP\n.B BPFTHR_HOST\nThe host's name in recordings, where that is not the system's, as in a pod.\n"
	".TP\n.B COLUMNS\nThe width that views are fitted to, also in a pipe.\n"
	".TP\n.B DEBUGINFOD_URLS\nServers to ask for debug files and sources.\n"
	"If it is not set, all but the daemon ask those in /etc/debuginfod; if it is empty, none.\n"
	".TP\n.B NO_COLOR\nIf set, output has no colours.\n"
	".TP\n.B TMPDIR\nWhere\n.B top\nkeeps its recording; by default, /var/tmp.\n"
	".SH EXIT STATUS\n"
	"0 on success, 1 on failure, and 2 for a mistake in the command line.\n"
	".B diff \\-\\-fail\\-above\ngives 3 for a regression.\n"
	"When it runs a command to its end,\n.B record\nexits with that command's status.\n"
	".SH SEE ALSO\n"
	".BR perf (1),\nand the manual in\n.IR share/doc/bpfthr .\n";

static void print_escaped(const char *text)
{
	for (; *text; text++) {
		if (*text == '\n')
			fputs(text[1] == '\n' ? "\n.sp" : "\n.br\n\\&", stdout);
		else if (*text == '|') /* A long list of words may be broken there. */
			fputs("|\\:", stdout);
		else if (*text == '-')
			fputs("\\-", stdout);
		else if (strchr("\\'`^~", *text))
			printf("\\N'%d'", *text);
		else
			putchar(*text);
	}
}

static void print_line(const char *request, const char *text)
{
	printf("%s\\&", request);
	print_escaped(text);
	putchar('\n');
}

static void print_option(const struct option_spec *option)
{
	fputs(".TP\n\\fB", stdout);
	if (option->letter)
		printf("\\-%c\\fR, \\fB", option->letter);
	fputs("\\-\\-", stdout);
	print_escaped(option->name);
	fputs("\\fR", stdout);
	if (option->value) {
		fputs(option_spec__needs_value(option) ? " \\fI" : "\\fI", stdout);
		print_escaped(option->value);
		fputs("\\fR", stdout);
	}
	print_line("\n", option->help);
}

/* A group that several commands share is spelled out for the first of them only. */
static const struct command *first_to_have(const struct option_group *group)
{
	for (const struct command *const *command = commands;; command++)
		for (int i = 0; i < MAX_OPTION_GROUPS; i++)
			if ((*command)->groups[i] == group)
				return *command;
}

static void print_command(const struct command *command)
{
	printf(".SH \"bpfthr %s\"\n.B bpfthr %s\n", command->name, command->name);
	print_line("", command->usage);
	print_line(".PP\n", command->description);
	for (int i = 0; i < MAX_OPTION_GROUPS && command->groups[i]; i++) {
		const struct option_group *group = command->groups[i];

		print_line(".SS ", group->title);
		if (first_to_have(group) != command) {
			printf("As for\n.BR %s .\n", first_to_have(group)->name);
			continue;
		}
		for (const struct option_spec *option = group->options; option->name; option++)
			print_option(option);
	}
}

void print_man_page(void)
{
	puts(".TH BPFTHR 1 \"\" \"bpfthr " BPFTHR_VERSION "\" \"User Commands\"");
	fputs(opening, stdout);
	puts(".SH COMMANDS");
	for (const struct command *const *command = commands; *command; command++) {
		printf(".TP\n.B %s\n", (*command)->name);
		print_line("", (*command)->summary);
	}
	for (const struct command *const *command = commands; *command; command++)
		print_command(*command);
	fputs(closing, stdout);
}
