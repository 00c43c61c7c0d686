/*
 * A file that appears whole or not at all, even if the program is killed. Standard output, FIFOs
 * and devices cannot be replaced, and are written in place. A profile is never written over.
 * Failures are logged.
 */
#pragma once

#include <stdio.h>

struct output;

/* "-" is standard output. `path` must outlive the output. */
int output__open(const char *path, struct output **result);
/* Discards what was not committed. Accepts NULL. */
void output__free(struct output *output);

FILE *output__stream(struct output *output);
/* Puts the file in its place, unless anything failed to be written. */
int output__commit(struct output *output);

static inline void output__cleanup(struct output **output)
{
	output__free(*output);
}
