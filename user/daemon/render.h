/*
 * Makes the profile that a client asked for, by running `bpfthr export` at a low priority. In a
 * process of its own, a query can be held to limits, and leaves nothing in the daemon's memory.
 */
#pragma once

#include "daemon/reply.h"
#include "daemon/request.h"
#include "daemon/shared_status.h"

struct render_job {
	const char *folder;
	const char *format, *content_type;
	const struct request *request;
	int client; /* Its socket. */
	uint64_t memory_bytes;
};

/*
 * Gives up when `shared` closes or the client hangs up. The calling thread loses its capabilities
 * for good, but for those to reach files.
 */
struct reply render(const struct render_job *job, struct shared_status *shared);
