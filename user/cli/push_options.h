/* The daemon's options for pushing. */
#pragma once

#include "cli/arguments.h"
#include "push/options.h"

extern const struct option_group push_option_group;

/* Logs a failure. Free the options either way, with push_options__free. */
int push_options__read(const struct arguments *arguments, struct push_options *options);
