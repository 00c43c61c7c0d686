/* Where a loaded profile's samples are: what it keeps of a file to decode them again. */
#pragma once

#include "profile/chunk_reader.h"
#include "profile/decoder.h"

struct sample_chunk {
	struct chunk chunk;
	uint64_t first_time; /* The earliest, in the file's own time. */
};

struct source {
	char *path;
	int fd; /* Negative if the file is opened anew for each visit. */
	struct file_header header;
	struct profile_period period; /* In the file's own time; neither side is open. */
	int64_t shift;		      /* From that to the profile's time. */
	struct id_map events, contexts, stacks;
	bool has_no_values; /* Its event is in UNIT_SAMPLES, whatever its samples say. */
	VECTOR(struct sample_chunk) chunks; /* Those with a sample in the period. */
};

/* What would fall outside the profile's clock is held at its nearer end. */
static inline uint64_t shifted_time(uint64_t time, int64_t shift)
{
	const __int128 shifted = (__int128)time + shift;

	return MAX(0, MIN(shifted, MAX_TIME - 1));
}

void source__free(struct source *source);

/*
 * Visits the samples of a chunk's `contents` that are in the period, as the profile has them.
 * Returns the visitor's result, or FORMAT_MALFORMED.
 */
int source__decode(const struct source *source, struct cursor contents, profile_visitor *visit,
		   void *closure);

/* Logs what an enum format_error or errno means for the file at `path`, and returns it. */
int source__log_failure(const char *path, int error);
/* The same as words that follow the file's name. */
const char *source__explain(int error);

struct profile_storage {
	struct string_pool strings;
	VECTOR(struct source) sources;
	struct loader *follower; /* Of a profile that follows a file. */
};
