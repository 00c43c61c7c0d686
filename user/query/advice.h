/* What makes a profile less trustworthy, and what to do about it. */
#pragma once

#include "base/json.h"
#include "query/sample_stats.h"

/* Sentences that say what is wrong and then the remedy, the gravest first. Zeroed, it is empty. */
struct advice {
	VECTOR(char *) items;
};

struct evidence {
	const struct profile_totals *totals;
	const struct profile_counters *counters;
	const struct profile_recording *recording;
	const struct profile_event *events; /* In the order of the totals'. */
	size_t event_count;
	bool has_cpu_time;	  /* In the totals. */
	bool lacks_runnable_time; /* The counters' is not that of the duration. */
	uint64_t duration_ns;	  /* 0 if `totals` are of only a part of the target. */
	const char *const *least_named_modules; /* As in sample_stats; NULL if unknown. */
};

void advice__gather(struct advice *advice, const struct evidence *evidence);
/* The same for a loaded profile, with the notes that its recorder left. */
void advice__gather_for_query(struct advice *advice, const struct query *query,
			      const struct sample_stats *stats);
/* As "warnings". */
void advice__add_json(const struct advice *advice, struct json *json);
void advice__free(struct advice *advice);

/* Why code in this module may have no source lines, and the remedy. It begins in lower case. */
const char *missing_lines_remedy(const struct profile_module *module);

struct loss_words {
	const char *key;
	const char *thing, *fate; /* They follow a count, with a plural's ending between them. */
};

struct loss_words loss_words_of(enum loss_cause cause);
