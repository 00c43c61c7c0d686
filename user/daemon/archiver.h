/*
 * The thread that does all the daemon's work on the folder, so that a slow disk never holds up
 * sampling. It opens files on request, files them when they are closed, and prunes. Any thread may
 * make these calls, and only the first two wait for the disk.
 */
#pragma once

#include "capture/recorder.h"
#include "daemon/archive.h"
#include "push/pusher.h"

struct archiver;

/* Opens the first file, which archiver__take_file then has. Borrows all three. Logs a failure. */
int archiver__new(struct archive *archive, const char *path, struct pusher *pusher,
		  struct archiver **archiver);
/* Once the recorder has stopped. Accepts NULL. */
void archiver__free(struct archiver *archiver);

/* Until this, no earlier file is deleted. */
void archiver__begin_pruning(struct archiver *archiver);

/*
 * Fills in a new file for the recorder, which must begin it at once. -EAGAIN means that one is
 * being opened: ask again soon. Any other failure is the disk's, and is not logged.
 */
int archiver__take_file(struct archiver *archiver, struct recorder_file *file);
/* A file that writes nowhere, so that its samples are counted as unwritten. */
void archiver__take_void(struct archiver *archiver, struct recorder_file *file);
/* Of the file taken last, for the thread that took it, until it ends it. One system call. */
bool archiver__file_is_deleted(struct archiver *archiver);

struct archiver_status {
	struct archive_status archive;
	uint64_t closed_files, written_bytes;
	uint64_t failures;	 /* To open, write or keep a file. */
	uint64_t complete_until; /* All samples before this time are in closed files. */
};

struct archiver_status archiver__status(struct archiver *archiver);
