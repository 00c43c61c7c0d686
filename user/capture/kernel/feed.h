/* The kernel's side of a recording, as one feed of happenings and stack records. Failures are
 * logged. */
#pragma once

#include "capture/kernel/bpf_side.h"
#include "capture/kernel/ring.h"
#include "capture/reorder_queue.h"
#include "profile/records.h"

struct feed;

/* Follows the target from now on, and puts its present tasks on the queue, which it keeps. */
int feed__new(const struct recorder_options *options, struct reorder_queue *queue,
	      struct feed **result);
/* Accepts NULL. */
void feed__free(struct feed *feed);

struct bpf_side *feed__bpf_side(struct feed *feed);
/* As ring__open, for a ring that can call for a round. */
int feed__open_ring(struct feed *feed, struct ring *ring, int fd, size_t size,
		    size_t longest_record);
/* Of all sample rings together. */
uint64_t feed__ring_bytes(const struct feed *feed);

void feed__start(struct feed *feed);
int feed__set_rate(struct feed *feed, uint32_t rate_hz);
void feed__stop(struct feed *feed);

/* Returns at `deadline`, or when `wake_fd` is readable; true if instead the kernel wants a round.
 */
bool feed__wait(struct feed *feed, uint64_t deadline, int wake_fd);
/* Moves what has happened to the queue. Returns the horizon: all that a stack record up to that
 * time depends on is then on the queue. */
uint64_t feed__drain(struct feed *feed);

typedef void record_taker(void *closure, const struct stack_record *const *records, size_t count);

/* Hands over the stack records up to `horizon`, in place, at most `batch_size` at a time. Returns
 * false if one that is still being written may hide others. `take` may call feed__drain. */
bool feed__take_records(struct feed *feed, uint64_t horizon, size_t batch_size, record_taker *take,
			void *closure);

/* Lists the target's live tasks on the queue, followed by a HAPPENING_CENSUS_END. */
int feed__take_census(struct feed *feed);
/* Asks the kernel whether it has skipped a lifecycle program or failed to mark a task. */
void feed__look_for_skips(struct feed *feed);
/* Whether lifecycle events are known to have been missed since the last census. */
bool feed__wants_census(const struct feed *feed);

/* Sets the counts of samples and losses, since the start. */
void feed__count(struct feed *feed, struct profile_counters *counters);
