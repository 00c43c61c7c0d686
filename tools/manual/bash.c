#include <stdio.h>

#include "manual.h"

/* It calls the two functions that are generated from the tables. */
static const char completer[] =
	"_bpfthr()\n"
	"{\n"
	"\tlocal cur prev words cword split options operands i\n"
	"\t_init_completion -s || return\n"
	"\t_bpfthr_options \"${words[cword > 1]}\"\n"
	"\tfor ((i = 2; i < COMP_CWORD; i++)); do\n"
	"\t\tif [[ $operands == command && ${COMP_WORDS[i]} == -- ]]; then\n"
	"\t\t\t_command_offset $((i + 1))\n"
	"\t\t\treturn\n"
	"\t\tfi\n"
	"\tdone\n"
	"\t_bpfthr_value \"${words[1]} $prev\" && return\n"
	"\tif [[ $operands == files && $cur != -* ]]; then\n"
	"\t\t_filedir\n"
	"\telse\n"
	"\t\t_bpfthr_words \"$options --help\"\n"
	"\tfi\n"
	"}\n\n"
	"_bpfthr_words()\n"
	"{\n"
	"\tmapfile -t COMPREPLY < <(compgen -W \"$1\" -- \"$cur\")\n"
	"}\n\n"
	"complete -F _bpfthr bpfthr\n";

static void print_options(const struct command *command)
{
	static const char *const operands[] = {
		[OPERANDS_NONE] = "none",
		[OPERANDS_ANY] = "files",
		[OPERANDS_COMMAND] = "command",
	};
	const struct option_spec *option;

	printf("\t%s) operands='%s' options='", command->name, operands[command->operands]);
	for (int i = 0; (option = command_option(command, i)); i++)
		printf(" --%s", option->name);
	puts("' ;;");
}

static void print_value(const struct command *command, const struct option_spec *option)
{
	static const char *const actions[] = {
		[VALUE_FILE] = "_filedir",
		[VALUE_DIRECTORY] = "_filedir -d",
		[VALUE_PID] = "_pids",
		[VALUE_OTHER] = ":",
	};
	const enum value_kind kind = option_value_kind(option);

	if (kind == VALUE_NONE)
		return;
	printf("\t'%s --%s'", command->name, option->name);
	if (option->letter)
		printf(" | '%s -%c'", command->name, option->letter);
	if (kind == VALUE_CHOICE) {
		fputs(") _bpfthr_words '", stdout);
		print_choices(option);
		puts("' ;;");
	} else {
		printf(") %s ;;\n", actions[kind]);
	}
}

void print_bash_completion(void)
{
	const struct option_spec *option;

	puts("# bash completion for bpfthr\n\n_bpfthr_options()\n{\n\tcase $1 in");
	for (const struct command *const *command = commands; *command; command++)
		print_options(*command);
	fputs("\t*) options='--version", stdout);
	for (const struct command *const *command = commands; *command; command++)
		printf(" %s", (*command)->name);
	puts("' ;;\n\tesac\n}\n\n_bpfthr_value()\n{\n\tcase $1 in");
	for (const struct command *const *command = commands; *command; command++)
		for (int i = 0; (option = command_option(*command, i)); i++)
			print_value(*command, option);
	puts("\t*) return 1 ;;\n\tesac\n\treturn 0\n}\n");
	fputs(completer, stdout);
}
