/* The options that say where container runtimes keep their state. */
#pragma once

#include "cli/arguments.h"
#include "container/resolver.h"

extern const struct option_group container_options;

/* Refuses a folder that is not one, and logs that. The caller frees the resolver. */
int container_options_resolver(const struct arguments *arguments,
			       struct container_resolver **resolver);
