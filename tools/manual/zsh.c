#include <stdio.h>
#include <string.h>

#include "manual.h"

/* Its first sentence, for use inside single quotes in a specification of _arguments. */
static void print_description(const char *text)
{
	for (; *text && !(*text == '.' && strchr(" \n", text[1])); text++)
		if (*text == '\'')
			fputs("'\\''", stdout);
		else
			printf(strchr("[]:\\", *text) ? "\\%c" : "%c", *text);
}

static void print_option(const struct option_spec *option)
{
	static const char *const actions[] = {
		[VALUE_FILE] = "_files",
		[VALUE_DIRECTORY] = "_files -/",
		[VALUE_PID] = "_sequence _pids",
		[VALUE_OTHER] = " ",
	};
	const enum value_kind kind = option_value_kind(option);
	const bool takes_value = kind != VALUE_NONE;

	if (option->letter)
		printf("\t\t'*'{-%c%s,--%s%s}'[", option->letter, takes_value ? "+" : "",
		       option->name, takes_value ? "=" : "");
	else
		printf("\t\t'*--%s%s[", option->name, takes_value ? "=" : "");
	print_description(option->help);
	putchar(']');
	if (kind == VALUE_CHOICE) {
		fputs(":choice:(", stdout);
		print_choices(option);
		putchar(')');
	} else if (takes_value) {
		putchar(':');
		print_description(option->value);
		printf(":%s", actions[kind]);
	}
	puts("' \\");
}

static void print_command(const struct command *command)
{
	static const char *const operands[] = {
		[OPERANDS_NONE] = "",
		[OPERANDS_ANY] = " '*:file:_files'",
		[OPERANDS_COMMAND] = " '(-)1:command:_command_names -e' '*::argument:_normal'",
	};
	const struct option_spec *option;

	printf("%s)\n\t_arguments -s -S \\\n", command->name);
	for (int i = 0; (option = command_option(command, i)); i++)
		print_option(option);
	printf("\t\t'--help[List the options]'%s ;;\n", operands[command->operands]);
}

void print_zsh_completion(void)
{
	puts("#compdef bpfthr\n\nlocal -a subcommands=(");
	for (const struct command *const *command = commands; *command; command++) {
		printf("\t'%s:", (*command)->name);
		print_description((*command)->summary);
		puts("'");
	}
	puts(")\n\nif ((CURRENT == 2)); then\n\t_describe command subcommands\n\treturn\nfi\n"
	     "shift words\n((CURRENT--))\ncase $words[1] in");
	for (const struct command *const *command = commands; *command; command++)
		print_command(*command);
	puts("esac");
}
