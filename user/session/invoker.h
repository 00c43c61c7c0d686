/* The user who ran bpfthr through sudo. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct invoker {
	uid_t uid;
	gid_t gid;
	const char *name; /* From the environment. */
};

/* False unless we are root on behalf of someone else. */
bool invoker__find(struct invoker *invoker);
/* Gives up root for good, for that user's ids, groups and home. A failure is not logged. */
int invoker__become(const struct invoker *invoker);
