/*
 * The way from memory to the disk. Records gather in a batch; a thread takes it at each interval,
 * or sooner if it is large, and writes it. Any thread may make these calls.
 */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "profile/format.h"
#include "profile/schema.h"

struct batch {
	struct buffer sections[SECTION_COUNT];
	struct profile_sample previous_sample;
	uint64_t samples; /* Without waits. */
};

struct spool_status {
	uint64_t bytes;
	uint64_t failed_samples; /* Those in batches that a failure kept from the disk. */
	int error;		 /* After one, batches are thrown away. */
};

struct spool;

/* Takes `fd`. Nothing is written before the first batch. */
struct spool *spool__new(int fd, const struct file_header *header, uint64_t interval_ns);
/* Writes the rest and the end mark, and frees the spool. */
struct spool_status spool__close(struct spool *spool, struct time_span span);

/* The open batch, to add whole records to until spool__unlock, which sends it if it is large. */
struct batch *spool__lock(struct spool *spool);
void spool__unlock(struct spool *spool);
/* With the lock: whether so much waits for the disk that samples should be dropped. */
bool spool__is_congested(const struct spool *spool);
/* With the lock: the next batch to close will end with this. */
void spool__set_progress(struct spool *spool, const struct profile_progress *progress);
/* With the lock. */
struct spool_status spool__status(const struct spool *spool);

/* Has the open batch written now, without waiting for that. */
void spool__send(struct spool *spool);
/* Returns once all that was sent is written. */
void spool__wait(struct spool *spool);
