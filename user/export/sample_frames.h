#pragma once

#include "query/query.h"

/* The name of a context's program; without one, as for a kernel thread, that of the thread. */
const char *program_title(const struct profile *profile, uint32_t context_id);
