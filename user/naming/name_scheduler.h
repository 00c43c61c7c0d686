/*
 * The naming thread's work: it answers batches from symbol tables at once, holds them until their
 * binary's DWARF is worth a pass, and keeps what it has read within a budget.
 */
#pragma once

#include "naming/downloads.h"
#include "naming/name_batch.h"

struct name_scheduler;

/* `downloads` may be NULL, and must outlive the scheduler. */
struct name_scheduler *name_scheduler__new(const char *const *debug_dirs,
					   struct downloads *downloads);
/* No batch may be held. */
void name_scheduler__free(struct name_scheduler *scheduler);

/* Takes the batch. */
void name_scheduler__accept(struct name_scheduler *scheduler, struct name_batch *batch);
/* Does what is due, and without delay for batches of epochs before `urgent_epochs`. Gives the time
 * when more will be due, or END_OF_TIME. */
uint64_t name_scheduler__work(struct name_scheduler *scheduler, uint64_t urgent_epochs);

/* The earliest epoch of the batches that it holds; UINT64_MAX if there are none. */
uint64_t name_scheduler__oldest_epoch(const struct name_scheduler *scheduler);
size_t name_scheduler__held_locations(const struct name_scheduler *scheduler);
void name_scheduler__drop_caches(struct name_scheduler *scheduler);
