/* A recording's counts of samples, loss and own cost, and each file's part of them. */
#pragma once

#include "capture/pipeline.h"

/* Set `pipeline`, and zero the rest. */
struct accounting {
	struct pipeline *pipeline;
	_Atomic uint64_t peak_bytes;
	uint64_t next_inspection, inspections;
	uint64_t passed_over[MAX_SAMPLED_EVENTS + 1]; /* By the end of the latest file. */
};

/* Updates the counts that take several system calls, if that is due or with `now` END_OF_TIME. */
void accounting__inspect(struct accounting *accounting, uint64_t now);
/* The process's peak memory so far. Any thread. */
uint64_t accounting__measure_peak(struct accounting *accounting);
/* Since the recording began. */
struct profile_counters accounting__count(const struct accounting *accounting);
/* Notes in the file that is ending which events were thinned to fit the budget. */
void accounting__note_thinning(struct accounting *accounting);

/* Adds `times` (1 or -1) the counts in `other`, of all but the peak. */
void profile_counters__add(struct profile_counters *counters, const struct profile_counters *other,
			   int times);
