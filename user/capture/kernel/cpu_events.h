/*
 * The perf events on each CPU that is online, now or later: one whose buffer is that CPU's side
 * band, and one for each sampled timer, counter and software event. Failures are logged.
 */
#pragma once

#include "capture/events/event.h"
#include "capture/kernel/side_band.h"

struct cpu_events_options {
	const struct event_list *events;
	uint32_t rate_hz;
	uint64_t count;	    /* Of a hardware counter between samples; 0 goes by the rate. */
	uint32_t cpu_count; /* Of possible CPUs. */
	size_t side_band_size;
	int program_fd;
	int epoll_fd; /* Is woken by a filling side band, and when a CPU comes online. */
};

struct cpu_events;

/* The side bands run from now on. */
int cpu_events__new(const struct cpu_events_options *options, struct cpu_events **result);
/* Accepts NULL. */
void cpu_events__free(struct cpu_events *events);

int cpu_events__set_rate(struct cpu_events *events, uint32_t rate_hz);
/* Once it is off, no run of the program is under way. */
void cpu_events__set_sampling(struct cpu_events *events, bool on);

/* Opens events anew on CPUs that have come online. */
void cpu_events__follow_hotplug(struct cpu_events *events, struct reorder_queue *queue);
/* `now` is from before the call. */
void cpu_events__drain(struct cpu_events *events, uint64_t now, struct reorder_queue *queue);
struct side_band_losses cpu_events__losses(const struct cpu_events *events);
