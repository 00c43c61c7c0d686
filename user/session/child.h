/* The command to be profiled: forked early, while our state is still the one that it should
 * inherit, and held until sampling is live. */
#pragma once

#include <signal.h>
#include <stdint.h>

#include "session/invoker.h"

struct child {
	pid_t pid; /* 0 if there is none, or it has been reaped. */
	const char *name;
	int channel; /* Until it is released. */
	int status;  /* As a shell would give it, once reaped. */
};

/* `user` may be NULL; `mask` is the signal mask that it gets. Logs its failure. */
int child__fork(struct child *child, char *const *command, const struct invoker *user,
		const sigset_t *mask);
/* Lets it exec. Returns 0, or logs why it could not and gives a shell's status for that. An exec
 * may hang on its filesystem, so this also returns 0 at `deadline`, or once `wake_fd` is readable.
 */
int child__release(struct child *child, int wake_fd, uint64_t deadline);
/* Whether it has ended; does not wait. */
bool child__reap(struct child *child);
/* One that was never released ends without running anything. */
void child__abandon(struct child *child);
