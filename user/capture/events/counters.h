/* The events that have a fixed name: the timer, the kernel's software events and a PMU's. */
#pragma once

#include "capture/events/event.h"

struct counter {
	const char *name, *alias; /* `alias` may be NULL. */
	enum event_source source;
	uint32_t type;
	uint64_t config;
	const char *meaning;
};

/* The counter lasts only for the call. */
void counters_visit(void (*visit)(const struct counter *counter, void *closure), void *closure);
/* Describes the one with this name, in any letter case, in `event`. False if there is none. */
bool counters_find(struct event *event, const char *name);
/* 0 if this machine can sample it, or else why not, as a negative errno. Logs nothing. */
int counter__try(const struct counter *counter);
