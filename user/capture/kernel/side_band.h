/* Reads one CPU's perf buffer, which tells of mappings, execs and forks but holds no samples. */
#pragma once

#include <linux/perf_event.h>

#include "capture/reorder_queue.h"

struct side_band {
	int fd;				     /* The event's, borrowed. */
	struct perf_event_mmap_page *header; /* NULL while closed. */
	size_t size;
	uint64_t complete_until; /* Nothing before this time can have been lost unnoticed. */
	uint64_t lost_by_event;
};

struct side_band_losses {
	uint64_t records, throttles;
};

/* Adds what the reader relies on to the event's attributes. */
void side_band__request(struct perf_event_attr *attributes, size_t size);
/* The same for an event whose output is sent to a side band, which then tells of its throttling. */
void side_band__request_throttles(struct perf_event_attr *attributes);
int side_band__open(struct side_band *band, int fd, size_t size);
void side_band__close(struct side_band *band);

/* Moves the records to the queue, with a gap wherever some were lost. `now` is from before the
 * call. */
void side_band__drain(struct side_band *band, uint64_t now, struct reorder_queue *queue,
		      struct side_band_losses *losses);
