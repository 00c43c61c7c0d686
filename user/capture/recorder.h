/*
 * The pipeline from the kernel to a profile writer, which record, top and daemon share. One thread
 * makes all calls. Functions that return int have logged their failure.
 */
#pragma once

#include "capture/options.h"
#include "profile/writer.h"

struct recorder;

/* Loads and attaches everything, but takes no sample yet. `options` must outlive the recorder. */
int recorder__new(const struct recorder_options *options, struct recorder **result);
/* Stop it first, if it was started. Accepts NULL. */
void recorder__free(struct recorder *recorder);

/* Told what a file holds once it is named and closed, on another thread. */
typedef void recorder_file_closed(const struct profile_totals *totals, void *closure);

struct recorder_file {
	int fd; /* The recorder takes it. */
	uint64_t flush_interval_ns;
	const char *description; /* Of the target. */
	recorder_file_closed *closed;
	void *closure;
};

/* Sampling is live when this returns. */
void recorder__start(struct recorder *recorder, const struct recorder_file *file);
/* Later samples go to `file`, with no gap and none twice. The old one closes in the background. */
void recorder__rotate(struct recorder *recorder, const struct recorder_file *file);
/* Ends sampling ahead of recorder__stop. True if names for generated code may still be written,
 * so that it is worth letting the programs exit first. */
bool recorder__stop_sampling(struct recorder *recorder);
/* Ends sampling, and returns once every file is closed. */
void recorder__stop(struct recorder *recorder);
/* Makes that wait for no debuginfod server. Safe in a signal handler. */
void recorder__hurry(struct recorder *recorder);

/* Sleeps until a round is due, `deadline` has come or `wake_fd` is readable, and runs one round. */
void recorder__step(struct recorder *recorder, uint64_t deadline, int wake_fd);
size_t recorder__live_threads(const struct recorder *recorder);
/* Whether no task of the target is left, nor is still being torn down. */
bool recorder__target_is_gone(const struct recorder *recorder);

/* Stores long waits as far as they have got, which it does itself only as often as is cheap. */
void recorder__report_long_waits(struct recorder *recorder);

/* Later samples are weighted to match. */
int recorder__set_rate(struct recorder *recorder, uint32_t rate_hz);
/* For a target cgroup that has been removed: samples this one from now on. */
void recorder__set_cgroup(struct recorder *recorder, uint64_t cgroup_id);
/* Gives back memory that can be rebuilt. */
void recorder__drop_caches(struct recorder *recorder);

struct recorder_status {
	struct profile_totals file;	  /* Of the current file. */
	struct profile_counters counters; /* Since the start. */
	uint64_t samples, cpu_ns; /* Kept since the start, and the time that they stand for. */
	uint64_t continued_waits; /* Stored ones that are only a later part of another. */
	uint32_t rate_hz;
	size_t threads, processes, files; /* What the recorder holds now. */
};

struct recorder_status recorder__status(const struct recorder *recorder);
const struct profile_recording *recorder__recording(const struct recorder *recorder);
/* Has the current file brought up to date, without waiting for the disk. */
void recorder__flush(struct recorder *recorder);
/* For the current file; see profile_writer__add_note. */
void recorder__add_note(struct recorder *recorder, const char *text);
