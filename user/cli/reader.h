/* What the commands that read a profile share: their options, and opening it. */
#pragma once

#include "cli/arguments.h"
#include "query/query.h"
#include "view/summary.h"

extern const struct option_group input_options;	  /* -i */
extern const struct option_group filter_options;  /* --pid ... --time, --since, --until */
extern const struct option_group measure_options; /* --on-cpu, --off-cpu, --wall */
extern const struct option_group name_options;	  /* --full-names, --debug-dir */
extern const struct option_group json_options;

/* Zeroed, it opens what the options say, for CPU time unless they say otherwise. */
struct reader_request {
	const char *path;	      /* Instead of -i. */
	struct profile_period period; /* Instead of --since and --until. */
	enum measure measure;	      /* When no option chooses one. */
	bool may_match_nothing;	      /* Otherwise a filter that leaves no sample is a failure. */
};

struct reader {
	const char *path;
	struct profile *profile;
	struct query *query;
	struct query_options options;
};

/* Returns an exit status, and has logged a failure. Close the reader either way, and do not move
 * it meanwhile. */
int reader__open(struct reader *reader, const struct arguments *arguments,
		 struct reader_request request);
/* Accepts a zeroed reader. */
void reader__close(struct reader *reader);
