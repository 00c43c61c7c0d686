/* Takes what the kernel's feed gives through the model and the unwinder, into one file at a time.
 */
#pragma once

#include "capture/files/file_cache.h"
#include "capture/kernel/feed.h"
#include "capture/memory/tracker.h"
#include "capture/output/cgroups.h"
#include "capture/output/generated_code.h"
#include "capture/output/history.h"
#include "capture/output/locations.h"
#include "capture/output/wait_joiner.h"
#include "capture/splicing.h"

struct pipeline {
	const struct recorder_options *options;
	struct reorder_queue queue;
	struct feed *feed;
	struct controls *controls; /* The feed's. */
	struct model *model;
	struct file_cache *files;
	struct kernel_names *kernel_names;
	struct walkers *walkers;
	struct namer *namer;

	struct output_file file;
	struct string_pool advice;
	struct history history;
	struct cgroups cgroups;
	struct locations locations;
	struct generated_names generated;
	struct language_locations languages;
	struct splicer splicer;
	struct wait_joiner waits;
	struct memory_tracker *memory;

	uint64_t horizon;		    /* The model is complete up to this time. */
	uint64_t round_horizon;		    /* The latest round took the records up to this time. */
	VECTOR(struct program *) newcomers; /* To be read from /proc. */
	VECTOR(struct program *) to_read_again;
	uint64_t samples, cpu_ns, wait_records, continued_waits; /* Taken so far. */
	uint64_t last_sample_time;
	/* The horizon when the target last changed, or a walk last needed more than its record. */
	uint64_t last_news;

	/* Scratch, for a batch of records and for one. */
	VECTOR(struct stack_walk) walks;
	VECTOR(struct attribution) attributions;
	struct location_list stack;
};

/* Attaches to the target and learns it. `options` must outlive the pipeline. Logs its failure. */
int pipeline__new(const struct recorder_options *options, struct pipeline **result);
/* Accepts NULL. */
void pipeline__free(struct pipeline *pipeline);

void pipeline__begin_file(struct pipeline *pipeline, struct profile_writer *writer);
/* Whether a live program has generated code that it may yet name, as Java does when it exits. */
bool pipeline__awaits_names(struct pipeline *pipeline);
/* Names may still come for its writer, until the namer has caught up. */
void pipeline__end_file(struct pipeline *pipeline, bool is_last);

/* Brings the model up to now, takes the stack records up to then, and lets go of what is past. */
void pipeline__run_round(struct pipeline *pipeline);
