/* How one memory budget is shared among the kernel's buffers. */
#pragma once

#include "capture/options.h"

/* Sizes in bytes are powers of two. */
struct buffer_sizes {
	uint32_t sample_ring_count;
	size_t sample_ring;
	size_t event_ring;
	size_t side_band;   /* For each CPU. */
	uint32_t new_tasks; /* Room in the task table, besides that for the tasks that exist. */
};

struct buffer_sizes buffer_sizes__choose(const struct recorder_options *options,
					 uint32_t cpu_count);
