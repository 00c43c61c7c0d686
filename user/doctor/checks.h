/* What `doctor` tries. A check that does not pass logs the cause and the remedy. */
#pragma once

#include "base/buffer.h"
#include "container/resolver.h"

enum verdict {
	VERDICT_PASSED,
	VERDICT_LIMITED, /* Recording works, but tells less. */
	VERDICT_FAILED,
};

struct examination {
	struct container_resolver *containers;
	struct buffer found; /* A check may add a few words on what it saw. */
};

struct check {
	const char *name; /* NULL ends the list. */
	enum verdict (*run)(struct examination *examination);
	bool needs_all_others; /* After a failure it would only repeat that. */
};

extern const struct check checks[];
