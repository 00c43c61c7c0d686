/*
 * Sends the daemon's profile files to Pyroscope and to an OpenTelemetry collector, each from a
 * thread of its own.
 *
 * What waits to be sent is the profile files themselves, so the folder's limits cover it. An entry
 * in the folder's "unsent" subfolder marks each until it is delivered, across restarts. A file
 * deleted before then is counted as dropped.
 *
 * Every function but pusher__new accepts a NULL pusher, and none but pusher__free waits for the
 * network.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "push/options.h"

struct push_counters {
	const char *protocol;	   /* "pyroscope" or "otlp". */
	uint64_t sent_files;	   /* Accepted in full; one with no sample is not sent. */
	uint64_t rejected_files;   /* Refused for good, in whole or in part. */
	uint64_t rejected_samples; /* Those parts. */
	uint64_t incomplete_files; /* Cut short or damaged, and sent as far as they go. */
	uint64_t dropped_files;	   /* Deleted or unreadable before they were sent. */
	uint64_t waiting_files;	   /* Now. */
	uint64_t requests;	   /* Every attempt, */
	uint64_t failed_requests;  /* and those that were not accepted. */
	uint64_t sent_bytes;
};

struct pusher;

/* The arguments must outlive the pusher. With no server in `options`, it does nothing. Logs a
 * failure. */
int pusher__new(const struct push_options *options, const char *directory, struct pusher **result);
/* Allows a few seconds for what is unsent; the rest waits for the next start. */
void pusher__free(struct pusher *pusher);

/* `name`, within the folder, is now being written. It is sent once it is closed, or after a crash
 * at the next start. */
void pusher__file_opened(struct pusher *pusher, const char *name);
void pusher__file_closed(struct pusher *pusher, const char *name);
/* Instead of closed: it was deleted for being empty, which is no loss. */
void pusher__file_discarded(struct pusher *pusher, const char *name);
/* The oldest files may have been deleted. */
void pusher__folder_pruned(struct pusher *pusher);

/* From any thread. False if nothing is pushed by that protocol. */
bool pusher__counters(struct pusher *pusher, enum push_protocol protocol,
		      struct push_counters *counters);
