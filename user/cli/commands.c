#include <stddef.h>

#include "cli/command.h"

extern const struct command record_command;
extern const struct command top_command;
extern const struct command daemon_command;
extern const struct command report_command;
extern const struct command annotate_command;
extern const struct command threads_command;
extern const struct command diff_command;
extern const struct command export_command;
extern const struct command script_command;
extern const struct command info_command;
extern const struct command list_command;
extern const struct command doctor_command;

/* clang-format off */
const struct command *const commands[] = {
	&record_command,
	&top_command,
	&daemon_command,
	&report_command,
	&annotate_command,
	&threads_command,
	&diff_command,
	&export_command,
	&script_command,
	&info_command,
	&list_command,
	&doctor_command,
	NULL,
};
/* clang-format on */
