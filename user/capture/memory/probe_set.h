/*
 * Probes in one file that are placed only in the processes that are asked for, so that no other
 * program slows down. They are an event in tracefs, since no other kind of probe can be inherited:
 * a child has them from its first instruction. Failures are not logged.
 */
#pragma once

#include "capture/memory/allocator.h"

struct bpf_program;

/* tracefs's list of such events. */
struct probe_registry {
	int tracefs, list;
};

/* Also removes the idle events that a killed recorder left there. Logs its failure. */
int probe_registry__open(struct probe_registry *registry);
/* Accepts one that failed to open. */
void probe_registry__close(struct probe_registry *registry);

struct probe_set {
	uint64_t name, id;
	struct bpf_link *link; /* NULL while there is no set. */
	/* Before Linux 6.12, related tasks swap their inherited events as they take turns on a CPU.
	 * So one that exits can take the probes from a process that has none of its own. */
	bool is_swappable;
};

struct probe_request {
	int file;
	const struct allocator_site *sites;
	size_t site_count;
	const struct bpf_program *program;
	uint64_t cookie;
	const int32_t *tids; /* The first that is still alive has its process probed. */
	size_t tid_count;
};

/* -ESRCH if all the threads are gone. */
int probe_set__open(struct probe_set *set, const struct probe_registry *registry,
		    const struct probe_request *request);
/* Close its followers first. This may take a tenth of a second. Accepts a zeroed set. */
void probe_set__close(struct probe_set *set, const struct probe_registry *registry);

/* Returns a descriptor that keeps the probes in the thread's process, and if it is inherited, in
 * all that the thread goes on to create. */
int probe_set__follow(struct probe_set *set, int32_t tid, bool is_inherited);
