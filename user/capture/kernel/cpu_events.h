/*
 * A perf event on each CPU that is online, now or later. It runs the sampling program, and its
 * buffer is that CPU's side band. Failures are logged.
 */
#pragma once

#include "capture/kernel/side_band.h"

#define EVENT_NAMES "cpu-clock|cycles|instructions|cache-misses|branch-misses"

struct cpu_events_options {
	const char *event; /* One of EVENT_NAMES. */
	uint32_t rate_hz;
	uint32_t cpu_count; /* Of possible CPUs. */
	size_t side_band_size;
	int program_fd;
	int epoll_fd; /* Is woken by a filling side band, and when a CPU comes online. */
};

/* Whether it is one of EVENT_NAMES. Logs a failure. */
int cpu_events_check_name(const char *name);

struct cpu_events;

/* They run from now on. */
int cpu_events__new(const struct cpu_events_options *options, struct cpu_events **result);
/* Accepts NULL. */
void cpu_events__free(struct cpu_events *events);

int cpu_events__set_rate(struct cpu_events *events, uint32_t rate_hz);
/* No run of the program is under way when this returns. */
void cpu_events__stop(struct cpu_events *events);

/* Opens events anew on CPUs that have come online. */
void cpu_events__follow_hotplug(struct cpu_events *events, struct timeline *timeline);
/* `now` is from before the call. */
void cpu_events__drain(struct cpu_events *events, uint64_t now, struct timeline *timeline);
struct side_band_losses cpu_events__losses(const struct cpu_events *events);
