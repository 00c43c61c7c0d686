/* The options that record, top and daemon share, and the session that they describe. */
#pragma once

#include "cli/container_options.h"
#include "cli/target_options.h"
#include "session/session.h"

/* A command that has a session declares these, target_options and container_options. */
extern const struct option_group sampling_options;

struct session_defaults {
	uint32_t rate_hz, host_rate_hz;
	uint64_t round_ns;
	bool whole_host; /* With no target given. Such a session also outlives a target cgroup. */
};

/* Those of record and top. */
extern const struct session_defaults interactive_defaults;

/* See session__new. Returns an exit status, and has logged a failure. */
int sampling_options_open(const struct arguments *arguments,
			  const struct session_defaults *defaults, struct session **session);
