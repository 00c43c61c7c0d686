/* Events as people type them, which is as perf spells them. */
#pragma once

#include "capture/events/event.h"

#define DEFAULT_EVENT "cpu-clock"

/* Adds the events in `text`, which commas may separate. Logs its failure, with the nearest names;
 * that is -EINVAL if the mistake is in the text. */
int event_list__add(struct event_list *events, const char *text);
/* Adds the two events of --memory. Logs its failure. */
int event_list__add_memory(struct event_list *events);
/* A list of the default event alone, which must not be changed or freed. */
struct event_list event_list__of_timer(void);
/* Leaves it empty and usable. */
void event_list__free(struct event_list *events);
