/* The options that say what to sample. */
#pragma once

#include "base/buffer.h"
#include "capture/options.h"
#include "cli/arguments.h"

extern const struct option_group target_options;

/* `chosen` starts zeroed; free it either way. Logs its failure, which is -EINVAL for a mistake on
 * the command line. */
int chosen_target__read(struct chosen_target *chosen, const struct arguments *arguments,
			struct container_resolver *containers, bool defaults_to_host);
