#include <stdio.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/container_options.h"
#include "doctor/checks.h"

#define ROW "%-8s %-14s "

static const char *const verdict_words[] = {
	[VERDICT_PASSED] = "ok",
	[VERDICT_LIMITED] = "limited",
	[VERDICT_FAILED] = "FAILED",
};

/* What the current check has logged, a line for each message. */
static struct buffer remarks;

static void keep_remark(const char *line)
{
	static const char *const prefixes[] = { "bpfthr: ", "error: ", "warning: " };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (strncmp(line, prefixes[i], strlen(prefixes[i])) == 0)
			line += strlen(prefixes[i]);
	if (remarks.size)
		buffer__format(&remarks, "\n" ROW, "", "");
	buffer__add_string(&remarks, line);
}

static enum verdict run_check(const struct check *check, struct container_resolver *containers)
{
	struct examination examination = { .containers = containers };
	AUTO(buffer__free) struct buffer found = { 0 };

	log_redirect(keep_remark);
	const enum verdict verdict = check->run(&examination);

	log_redirect(NULL);
	text_add_printable(&found, buffer__string(&examination.found));
	printf(ROW "%s%s%s\n", verdict_words[verdict], check->name, buffer__string(&found),
	       found.size && remarks.size ? ": " : "", buffer__string(&remarks));
	buffer__free(&examination.found);
	buffer__free(&remarks);
	return verdict;
}

static int run_doctor(const struct arguments *arguments)
{
	static const char *const conclusions[] = {
		[VERDICT_PASSED] = "Everything works.",
		[VERDICT_LIMITED] = "Recording works, within the limits above.",
		[VERDICT_FAILED] = "Recording will not work until the failures above are fixed.",
	};
	struct container_resolver *containers;
	enum verdict worst = VERDICT_PASSED;

	if (container_options_resolver(arguments, &containers))
		return EXIT_USAGE;
	for (const struct check *check = checks; check->name; check++) {
		if (check->needs_all_others && worst == VERDICT_FAILED) {
			printf(ROW "not tried\n", "-", check->name);
			continue;
		}
		const enum verdict verdict = run_check(check, containers);

		worst = MAX(worst, verdict);
	}
	container_resolver__free(containers);
	printf("\n%s\n", conclusions[worst]);
	return worst == VERDICT_FAILED ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command doctor_command = {
	.name = "doctor",
	.usage = "[OPTIONS]",
	.summary = "Check that recording works here, and say how to fix what does not",
	.description =
		"Checks the kernel, the privileges, the cgroups and the container runtimes, and then records a child process for a moment. Run it as you would run record. It changes nothing, and fails only if recording would.",
	.groups = { &container_options },
	.run = run_doctor,
};
