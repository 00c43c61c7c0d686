#include <errno.h>
#include <stdio.h>

#include "base/log.h"
#include "base/suggestions.h"
#include "cli/arguments.h"
#include "cli/help.h"
#include "cli/perf_habits.h"
#include "naming/system_servers.h"

static const struct command *find_command(const char *name)
{
	AUTO(suggestions__free) struct suggestions near = { .typed = name };
	const char *advice = perf_command_advice(name);

	for (const struct command *const *command = commands; *command; command++) {
		if (strcasecmp((*command)->name, name) == 0)
			return *command;
		suggestions__consider(&near, (*command)->name);
	}
	log_failure("there is no command \"%s\".%s %s", name,
		    advice ? "" : suggestions__question(&near),
		    advice ?: "`bpfthr --help` lists them.");
	return NULL;
}

static int run_command(int argc, char **argv)
{
	AUTO(arguments__free) struct arguments arguments = { 0 };
	const struct command *command = find_command(argv[0]);

	if (!command || arguments__parse(&arguments, command, argc, argv) < 0)
		return EXIT_USAGE;
	if (arguments__has(&arguments, "quiet"))
		log_be_quiet();
	if (!command->is_service)
		system_servers_adopt();
	if (!arguments.wants_help)
		return command->run(&arguments);
	help_print_command(command);
	return EXIT_SUCCESS;
}

static bool is_either(const char *word, const char *one, const char *other)
{
	return strcmp(word, one) == 0 || strcmp(word, other) == 0;
}

static int run(int argc, char **argv)
{
	if (argc == 3 && strcmp(argv[1], "help") == 0)
		return run_command(2, (char *[]){ argv[2], "--help", NULL });
	if (argc < 2 || is_either(argv[1], "--help", "-h") || strcmp(argv[1], "help") == 0) {
		help_print_overview();
		return argc < 2 ? EXIT_USAGE : EXIT_SUCCESS;
	}
	if (is_either(argv[1], "--version", "-V")) {
		puts("bpfthr " BPFTHR_VERSION);
		return EXIT_SUCCESS;
	}
	return run_command(argc - 1, argv + 1);
}

int main(int argc, char **argv)
{
	const int status = run(argc, argv);

	/* A reader that closed its pipe has all that it wanted. */
	if ((fflush(stdout) == 0 && !ferror(stdout)) || errno == EPIPE)
		return status;
	log_failure("cannot write to standard output: %m.");
	return EXIT_FAILURE;
}
