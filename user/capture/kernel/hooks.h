/* The sampled tracepoints and probes. Each is attached once, and then fires on every CPU. */
#pragma once

#include "capture/events/event.h"
#include "capture/kernel/bpf_side.h"

/* Zeroed, it has none. */
struct hooks {
	VECTOR(struct bpf_link *) links;
};

/* Attaches those of `events` that are of these kinds. Logs its failure. */
int hooks__attach(struct hooks *hooks, const struct event_list *events, struct bpf_side *side);
/* Attaches --memory's program to the system calls that map and unmap. Logs its failure. */
int hooks__attach_mapping_calls(struct hooks *hooks, const struct bpf_program *program);
/* This may take a tenth of a second for each. It leaves it empty and usable. */
void hooks__detach(struct hooks *hooks);
