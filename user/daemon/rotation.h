/*
 * When the recorder gets a new file: at each interval, when one is large, when the clock was set,
 * on request, when it was deleted, and after a failure to write, until that works again. For the
 * sampling thread.
 */
#pragma once

#include "daemon/archiver.h"

/* Set the first five members, and zero the rest. */
struct rotation {
	struct archiver *archiver;
	struct recorder *recorder;
	const char *path, *description;
	uint64_t interval_ns;

	int error; /* While samples are not reaching the disk. */

	uint64_t begun, due; /* Of the current file. */
	int64_t unix_offset_ns;
	uint64_t next_deletion_check;
	bool deleted;
	uint64_t asked; /* When the archiver was first asked for the next; 0 if it has not been. */
	uint64_t retry_at, retry_pause_ns;
	uint64_t unwritten_before; /* The count of such samples when the failure began. */

	bool warned; /* The log's last word is that writing fails. */
	uint64_t next_all_clear, unwritten_logged;
};

void rotation__first_file(struct rotation *rotation, struct recorder_file *file);
/* After each round. A file begun before `close_before` ends now. Returns when to call it again. */
uint64_t rotation__tend(struct rotation *rotation, const struct recorder_status *status,
			uint64_t close_before);
