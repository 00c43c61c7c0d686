#include <stddef.h>

#include "cli/command.h"

extern const struct command report_command;
extern const struct command threads_command;
extern const struct command diff_command;
extern const struct command export_command;
extern const struct command script_command;
extern const struct command info_command;

/* clang-format off */
const struct command *const commands[] = {
	&report_command,
	&threads_command,
	&diff_command,
	&export_command,
	&script_command,
	&info_command,
	NULL,
};
/* clang-format on */
