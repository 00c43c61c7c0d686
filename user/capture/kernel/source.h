/* The kernel's side of a recording, as one source of happenings and stack records. Failures are
 * logged. */
#pragma once

#include "capture/kernel/programs.h"
#include "capture/timeline.h"
#include "profile/records.h"

struct source;

/* Follows the target from now on, and puts its present tasks on the timeline, which it keeps. */
int source__new(const struct recorder_options *options, struct timeline *timeline,
		struct source **source);
/* Accepts NULL. */
void source__free(struct source *source);

struct programs *source__programs(struct source *source);
/* Of all sample rings together. */
uint64_t source__ring_bytes(const struct source *source);

void source__start(struct source *source);
int source__set_rate(struct source *source, uint32_t rate_hz);
void source__stop(struct source *source);

/* Returns at `deadline`, or when `wake_fd` is readable; true if instead the kernel wants a round. */
bool source__wait(struct source *source, uint64_t deadline, int wake_fd);
/* Moves what has happened to the timeline. Returns the horizon: all that a stack record up to that
 * time depends on is then on the timeline. */
uint64_t source__drain(struct source *source);

typedef void record_taker(void *closure, const struct stack_record *record);

/* Hands over the stack records up to `horizon`, in place. Returns false if one that is still being
 * written may hide others. `take` may call source__drain. */
bool source__take_records(struct source *source, uint64_t horizon, record_taker *take, void *closure);

/* Lists the target's live tasks on the timeline, followed by a HAPPENING_CENSUS_END. */
int source__take_census(struct source *source);
/* Whether lifecycle events have been missed since the last census. */
bool source__wants_census(struct source *source);

/* Sets the counts of samples and losses, since the start. */
void source__count(struct source *source, struct profile_counters *counters);
