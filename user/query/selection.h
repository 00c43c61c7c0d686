/* A filter made ready for one profile: each context and stack is judged once. Private to query/. */
#pragma once

#include "query/filter.h"
#include "query/functions.h"

struct selection;

/* The arguments must outlive it. Fails, and logs, for a bad expression. */
int selection__new(const struct filter *filter, const struct profile *profile,
		   struct functions *functions, struct selection **selection);
/* Accepts NULL. */
void selection__free(struct selection *selection);

bool selection__takes_context(const struct selection *selection,
			      const struct profile_context *context);
/* By everything but its time. */
bool selection__takes_sample(struct selection *selection, const struct profile_sample *sample);
