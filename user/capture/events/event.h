/* Something to take samples of, in the terms that the kernel knows it by. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vector.h"

enum event_source {
	SOURCE_TIMER,
	SOURCE_HARDWARE,
	SOURCE_SOFTWARE,
	SOURCE_TRACEPOINT,
	SOURCE_PROBE,  /* A function's first instruction, or a USDT probe. */
	SOURCE_MEMORY, /* --memory's two, which stand together: allocated, and held. */
};

/* Both are offsets in the file. */
struct probe_site {
	uint64_t offset;
	uint64_t semaphore; /* What tells the program that it is watched; 0 if it has none. */
};

struct event {
	char *name; /* As it was typed. */
	enum event_source source;
	uint32_t type;	 /* These four are perf_event_attr's, */
	uint64_t config; /* where a tracepoint's is its id. */
	bool exclude_user, exclude_kernel;
	char *path; /* Of a probe's file. */
	VECTOR(struct probe_site) sites;
};

struct event_list {
	struct event *items;
	size_t count, capacity;
};

/* Its place, or the list's count if it has none. */
static inline size_t event_list__first_of(const struct event_list *events, enum event_source source)
{
	size_t place = 0;

	while (place < events->count && events->items[place].source != source)
		place++;
	return place;
}

static inline size_t event_list__first_timer(const struct event_list *events)
{
	return event_list__first_of(events, SOURCE_TIMER);
}

/* Whether the kernel interrupts a CPU for each sample, at a rate that we choose. */
static inline bool event__interrupts(const struct event *event)
{
	return event->source == SOURCE_TIMER || event->source == SOURCE_HARDWARE;
}
