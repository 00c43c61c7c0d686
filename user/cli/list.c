#include <errno.h>
#include <stdio.h>

#include "base/log.h"
#include "base/string_pool.h"
#include "base/text.h"
#include "capture/events/counters.h"
#include "capture/events/probe_sites.h"
#include "capture/events/tracepoints.h"
#include "cli/arguments.h"

struct listing {
	const char *word;
	const char *heading; /* Of the section, until its first row has been printed. */
	size_t rows;
	enum event_source source;
	int hardware_error;
	struct string_pool probes;
};

static void print_row(struct listing *listing, const char *name, const char *meaning)
{
	AUTO(buffer__free) struct buffer shown = { 0 };

	if (listing->heading)
		printf("%s%s\n", listing->rows ? "\n" : "", TAKE(listing->heading));
	text_add_printable(&shown, name);
	printf("  %-*s%s\n", *meaning ? 44 : 0, buffer__string(&shown), meaning);
	listing->rows++;
}

static void list_counter(const struct counter *counter, void *closure)
{
	struct listing *listing = closure;
	AUTO_FREE char *names = string_format("%s%s%s", counter->name, counter->alias ? " or " : "",
					      counter->alias ?: "");

	if ((counter->source == SOURCE_HARDWARE) != (listing->source == SOURCE_HARDWARE) ||
	    !strcasestr(names, listing->word))
		return;
	const int error = counter->source == SOURCE_HARDWARE ? counter__try(counter) : 0;

	if (error)
		listing->hardware_error = listing->hardware_error ?: error;
	else
		print_row(listing, names, counter->meaning);
}

static void list_tracepoint(const char *name, void *closure)
{
	struct listing *listing = closure;

	if (strcasestr(name, listing->word))
		print_row(listing, name, "");
}

static void list_probe(const char *name, void *closure)
{
	struct listing *listing = closure;
	const size_t known = listing->probes.strings.count;
	AUTO_FREE char *event = string_format("%s:%s", listing->word, name);

	if (string_pool__intern(&listing->probes, name) > known)
		print_row(listing, event, "");
}

static int list_machine(struct listing *listing)
{
	listing->heading = "Software events";
	listing->source = SOURCE_SOFTWARE;
	counters_visit(list_counter, listing);
	listing->heading = "Hardware counters";
	listing->source = SOURCE_HARDWARE;
	counters_visit(list_counter, listing);
	if (listing->heading && listing->hardware_error)
		print_row(
			listing,
			listing->hardware_error == -EACCES || listing->hardware_error == -EPERM
				? "(unknown: run with sudo to try them)"
				: "(none: this machine has no PMU that can sample them, as is usual in virtual machines)",
			"");
	listing->heading = "Tracepoints";
	/* What could be listed is still an answer. */
	log_hush_failures(true);
	const int error = tracepoints_visit(list_tracepoint, listing);

	log_hush_failures(false);
	if (error)
		print_row(listing,
			  error == -ENODEV ? "(none: this kernel was built without them)"
					   : "(unknown: run with sudo to list them)",
			  "");
	if (*listing->word)
		return 0;
	listing->heading = "Probes in programs and libraries";
	print_row(listing, "uprobe:PATH:FUNCTION",
		  "a function's calls; see `bpfthr list uprobe:PATH`");
	print_row(listing, "usdt:PATH:PROVIDER:PROBE", "a USDT probe; see `bpfthr list usdt:PATH`");
	return 0;
}

static int run_list(const struct arguments *arguments)
{
	struct listing listing = { .word = arguments->operand_count ? arguments->operands[0] : "" };
	const bool wants_usdt = text_starts_with(listing.word, "usdt:");

	if (arguments->operand_count > 1) {
		log_failure("list takes one word to look for, as in `bpfthr list sched`.");
		return EXIT_USAGE;
	}
	const int error = wants_usdt || text_starts_with(listing.word, "uprobe:")
				  ? probe_sites_visit(strchr(listing.word, ':') + 1,
						      wants_usdt ? PROBE_USDT : PROBE_FUNCTION,
						      list_probe, &listing)
				  : list_machine(&listing);

	string_pool__free(&listing.probes);
	if (!error && !listing.rows)
		log_failure("no event matches \"%s\". `bpfthr list` shows all of this machine's.",
			    listing.word);
	return error || !listing.rows ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command list_command = {
	.name = "list",
	.usage = "[WORD | uprobe:PATH | usdt:PATH]",
	.summary = "Show the events that this machine can sample",
	.description =
		"Lists what -e takes here: software events, the hardware counters that this machine can sample, and the kernel's tracepoints, which need root. With a word, it lists only the events whose names contain it. With uprobe:PATH or usdt:PATH, it lists the functions or the USDT probes of that program or library.",
	.operands = OPERANDS_ANY,
	.run = run_list,
};
