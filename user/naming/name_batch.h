/* Locations of one binary that wait for their names. */
#pragma once

#include "base/vector.h"
#include "naming/namer.h"

struct pending_location {
	uint64_t address;
	uint32_t id;
};

struct name_batch {
	struct profile_writer *writer;
	struct binary *binary;
	char *path;
	struct origin origin;
	uint64_t epoch; /* How many callbacks were queued before it. */
	VECTOR(struct pending_location) locations;
};

/* With no locations yet. Takes copies and references of its own. */
struct name_batch *name_batch__new(const struct name_request *request, uint64_t epoch);
void name_batch__free(struct name_batch *batch);
