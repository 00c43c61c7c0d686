/* The names that are nearest to one that was mistyped. */
#pragma once

#include "base/buffer.h"

enum {
	MAX_SUGGESTIONS = 3
};

/* Set `typed`, and zero the rest. */
struct suggestions {
	const char *typed;
	struct {
		char *name;
		size_t distance;
	} nearest[MAX_SUGGESTIONS];
	struct buffer question;
};

/* Keeps a copy if it is among the nearest so far. */
void suggestions__consider(struct suggestions *suggestions, const char *name);
/* " Did you mean a or b?", or "" if none was near. Valid until they are freed. */
const char *suggestions__question(struct suggestions *suggestions);
void suggestions__free(struct suggestions *suggestions);
