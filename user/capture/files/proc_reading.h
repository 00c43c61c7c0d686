/* What /proc shows of a process now: read when it is first met, and to repair a loss. */
#pragma once

#include "base/buffer.h"
#include "capture/files/file_cache.h"
#include "model/model.h"

struct proc_reading {
	struct process_snapshot snapshot; /* Points into the rest. */
	VECTOR(struct mapping) mappings;
	struct buffer arguments;
	char *exe;
};

/* False if no live thread shows a loaded program. Free a zeroed `reading` afterwards either way. */
bool proc_reading__take(struct proc_reading *reading, const struct program *program,
			struct file_cache *files, bool with_arguments);
/* Only `arguments`, which are empty if the process is gone. */
void proc_reading__take_arguments(struct proc_reading *reading, const struct program *program);
void proc_reading__free(struct proc_reading *reading);
