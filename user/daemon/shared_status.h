/* What the sampling thread and the HTTP server's threads tell each other. Any thread may call. */
#pragma once

#include <pthread.h>

#include "daemon/archiver.h"
#include "daemon/budget.h"

struct daemon_status {
	uint64_t time; /* Of the latest round. */
	uint64_t start_unix_ns;
	struct recorder_status recorder;
	struct archiver_status archiver;
	struct budget_options budget;
	uint64_t rate_reductions, cache_drops;
	int write_error; /* While samples are not reaching the disk. */
};

struct shared_status {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct daemon_status status;
	uint64_t wanted_until;
	bool closed;
};

#define SHARED_STATUS_INITIALIZER                                                      \
	{                                                                              \
		.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER \
	}

/* Returns the time up to which someone waits for closed files, or 0. */
uint64_t shared_status__post(struct shared_status *shared, const struct daemon_status *status);
struct daemon_status shared_status__read(struct shared_status *shared);
/* The daemon is ending: every wait, now or later, gives false at once. */
void shared_status__close(struct shared_status *shared);

bool shared_status__sleep_until(struct shared_status *shared, uint64_t time);
/* Asks for all samples before `time` to be named and on the disk. False if not by `deadline`. */
bool shared_status__await_files(struct shared_status *shared, uint64_t time, uint64_t deadline);
