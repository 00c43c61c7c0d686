/*
 * The naming thread's work: it answers batches from symbol tables at once, holds them until their
 * binary's DWARF is worth a pass, and keeps what it has read within a budget.
 */
#pragma once

#include "naming/downloads.h"
#include "naming/name_batch.h"

struct name_desk;

/* `downloads` may be NULL, and must outlive the desk. */
struct name_desk *name_desk__new(const char *const *debug_dirs, struct downloads *downloads);
/* No batch may be held. */
void name_desk__free(struct name_desk *desk);

/* Takes the batch. */
void name_desk__accept(struct name_desk *desk, struct name_batch *batch);
/* Does what is due, and without delay for batches of epochs before `urgent_epochs`. Gives the time
 * when more will be due, or END_OF_TIME. */
uint64_t name_desk__work(struct name_desk *desk, uint64_t urgent_epochs);

/* The earliest epoch of the batches that it holds; UINT64_MAX if there are none. */
uint64_t name_desk__oldest_epoch(const struct name_desk *desk);
size_t name_desk__held_locations(const struct name_desk *desk);
void name_desk__drop_caches(struct name_desk *desk);
