/* The life of a recording, which record, top and daemon share: its command, signals and end. */
#pragma once

#include "capture/recorder.h"
#include "session/chosen_target.h"

enum {
	INTERACTIVE_RATE_HZ = 997
};

/* It owns all that it points to, but the command. */
struct session_plan {
	struct recorder_options options;
	struct chosen_target target;
	char *const *command;
	bool keeps_root; /* For the command, under sudo. */
	bool outlives_cgroup;
	uint64_t duration_ns; /* 0 for no limit. */
};

void session_plan__free(struct session_plan *plan);

struct session;

/* Takes the plan. It blocks the signals that it handles, so call it before any thread starts. Logs
 * its failure. */
int session__new(const struct session_plan *plan, struct session **result);
/* Accepts NULL. */
void session__free(struct session *session);

struct recorder *session__recorder(struct session *session);
/* The target, for people. */
const char *session__description(struct session *session);

/* How it is sampled, for people: "at 997 Hz", "for page-faults". The caller frees it. */
char *session__sampling(const struct session *session);

/* A recorder_file's `closed`, which copies the totals to its closure. */
void keep_totals(const struct profile_totals *totals, void *kept);

/* Starts sampling into `file` and lets the command run. Returns an exit status; after a
 * failure the file is closed, and only session__free is left to call. */
int session__start(struct session *session, const struct recorder_file *file);
/* Runs a round, by `deadline` at the latest. False once the recording should end: on SIGINT or
 * SIGTERM, at --duration, or when the command or target has gone. */
bool session__step(struct session *session, uint64_t deadline);
/* Stops the recorder, and the command if it still runs. Returns the status to exit with. */
int session__stop(struct session *session);
