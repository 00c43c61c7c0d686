/* What the commands that read a profile share: their options, and opening it. */
#pragma once

#include "cli/arguments.h"
#include "query/query.h"
#include "view/page.h"
#include "view/summary.h"

extern const struct option_group input_options;	  /* -i */
extern const struct option_group filter_options;  /* --pid ... --time, --since, --until */
extern const struct option_group measure_options; /* --on-cpu, --off-cpu, --wall */
extern const struct option_group event_options;	  /* --event */
extern const struct option_group frame_options;	  /* --all-frames, --fold */
extern const struct option_group name_options;	  /* Those, --full-names, --debug-dir */
extern const struct option_group json_options;

/* Zeroed, it opens what the options say, for the first event unless they say otherwise. */
struct reader_request {
	const char *path;	      /* Instead of -i. */
	struct profile_period period; /* Instead of --since and --until. */
	enum measure_kind measure;    /* When no option chooses one. */
	bool keeps_measure;	      /* --event then only says which event comes first. */
	bool may_match_nothing;	      /* Otherwise a filter that leaves no sample is a failure. */
};

struct reader {
	const char *path;    /* For people: several are joined with " + ". */
	struct buffer title; /* Holds that. */
	struct profile *profile;
	struct query *query;
	struct query_options options;
};

/* Returns an exit status, and has logged a failure. Close the reader either way, and do not move
 * it meanwhile. */
int reader__open(struct reader *reader, const struct arguments *arguments,
		 struct reader_request request);
/* The check that `may_match_nothing` leaves out. Returns an exit status, and has logged why. */
int reader__require_match(const struct reader *reader);
/* On stderr, unless an option chose the measure. */
void reader__mention_other_events(const struct reader *reader, const struct arguments *arguments);
/* Accepts a zeroed reader. */
void reader__close(struct reader *reader);

/* Prints a view, and logs a failure. */
typedef int reader_view(const struct reader *reader, bool as_json, struct page *page);

/* All of a command whose view has no options, and shows every event. Gives its status. */
int reader_run(const struct arguments *arguments, reader_view *view);

/* --all-frames and --fold. Logs a failure. Free the result either way. */
int reader_folding(const struct arguments *arguments, struct folding *folding);
/* -n, which leaves `rows` as it is when absent; 0 there is SIZE_MAX here. Logs a failure. */
int reader_rows(const struct arguments *arguments, size_t *rows);
/* --sort, which is `usual` or `other`. Logs a failure. */
int reader_sort(const struct arguments *arguments, const char *usual, const char *other,
		bool *is_other);
/* Refuses, and logs, an output that would replace the profile at `input` or, if that is NULL, one
 * of -i. */
int reader_check_output(const struct arguments *arguments, const char *input, const char *output);
