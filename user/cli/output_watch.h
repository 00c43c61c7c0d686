/*
 * Lets a recorder end although the filesystem that it writes to has stopped answering.
 *
 * A process that has a file open there may be unable to exit, even when killed. So where the output
 * has a server, the recording runs in a child, and the process that the user waits for only passes
 * signals and the exit status on. On any other filesystem, nothing here does anything.
 */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <sys/types.h>

struct output_watch {
	const char *path;
	pid_t parent; /* 0 unless the output has a server. */
	int handle;
	bool is_running;
	pthread_t thread;
	sem_t done;
};

/* Before the session is made. It returns only in the process that records, and logs a failure. */
int output_watch__open(struct output_watch *watch, const char *path);
/* The recording is ending. From now on, ten seconds with no answer are an error, and exit. */
void output_watch__begin_ending(struct output_watch *watch);
/* Once the output is closed. Accepts a zeroed one. */
void output_watch__close(struct output_watch *watch);
