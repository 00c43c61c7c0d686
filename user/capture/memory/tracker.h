/*
 * The pipeline's part for --memory. It has the allocators probed, joins what BPF reports of them
 * to the stacks that were walked, and keeps the ledger. Without --memory there is no tracker, and
 * every function but the first accepts NULL.
 */
#pragma once

#include "capture/kernel/feed.h"
#include "capture/output/output.h"
#include "model/model.h"
#include "naming/namer.h"

struct memory_tracker;

/* What it is given must outlive it. Logs its failure. */
int memory_tracker__new(const struct recorder_options *options, struct feed *feed,
			const struct output_file *file, struct memory_tracker **result);
/* After the namer, and before the files that it has met. */
void memory_tracker__free(struct memory_tracker *tracker);

/* What the model has learned. */
void memory_tracker__meet_file(struct memory_tracker *tracker, struct mapped_file *file);
void memory_tracker__meet_task(struct memory_tracker *tracker, const struct task_event *event,
			       const struct thread *thread);
void memory_tracker__note_change(struct memory_tracker *tracker, const struct entity *entity);
void memory_tracker__release(struct memory_tracker *tracker, const struct entity *entity);
/* Acts on that. */
void memory_tracker__place_probes(struct memory_tracker *tracker, struct model *model);

/* `sample` has the record's context and stack, whose locations these are, leaf first. */
void memory_tracker__take_stack(struct memory_tracker *tracker, const struct stack_record *record,
				const struct profile_sample *sample, const uint32_t *locations,
				size_t count);
/* Once the stack records up to `horizon` have been taken. */
void memory_tracker__end_round(struct memory_tracker *tracker, uint64_t horizon);

/* Before anything else is written to the file. */
void memory_tracker__begin_file(struct memory_tracker *tracker, uint64_t start,
				struct namer *namer);
/* The file ends at the latest round's horizon. */
void memory_tracker__end_file(struct memory_tracker *tracker, bool is_last);

/* How many samples it has written, of those that count as such. */
uint64_t memory_tracker__samples(const struct memory_tracker *tracker);
/* Adds its counts since the start. */
void memory_tracker__count(const struct memory_tracker *tracker, struct profile_counters *counters);
