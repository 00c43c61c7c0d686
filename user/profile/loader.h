/* Reads one file, from its start, into a profile of its own. */
#pragma once

#include "profile/source.h"

struct loader {
	struct source source;
	struct decoder decoder;
	struct chunk_reader chunks;
	struct profile_period wanted; /* By the wall clock. */
	uint64_t offset;	      /* Of the next chunk; 0 until the header is read. */
	uint64_t expanded;
	struct time_span span;
};

/* Takes `fd`. `profile` has only its blank entries; it and `strings` must outlive the loader. */
struct loader *loader__new(const char *path, int fd, struct profile_period period,
			   struct profile *profile, struct string_pool *strings);
/* Accepts NULL. */
void loader__free(struct loader *loader);

/*
 * Reads on until the end mark, or until the file stops short of it: FORMAT_CUT. With a visitor,
 * the samples go to it instead of being noted in the source. Logs nothing.
 */
int loader__read(struct loader *loader, profile_visitor *visit, void *closure);
/* Reads all that is sound, with a warning if that is not the whole file. Logs no failure. */
int loader__read_all(struct loader *loader);
/* Moves the source out. */
struct source loader__take_source(struct loader *loader);
