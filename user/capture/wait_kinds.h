/* What a kernel stack says of a wait. Symbols go leaf first. */
#pragma once

#include "capture/kernel/kernel_names.h"
#include "profile/records.h"

/* Why the task of a STACK_OF_WAIT record was blocked. */
enum wait_kind classify_wait(const struct stack_record *record, const struct kernel_symbol *symbols,
			     size_t count);
/* Whether a wake-up came from the current thread, or from what interrupted it. */
enum waker_kind classify_waker(const struct kernel_symbol *symbols, size_t count);
/* How many of the innermost frames are the tracing machinery's own. */
size_t count_tracing_frames(const struct kernel_symbol *symbols, size_t count);
