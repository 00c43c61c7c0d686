/*
 * The sampled blocks and the mappings that each program holds, and the samples that tell of them.
 *
 * Time goes in ticks. At the end of each, the file gets what was allocated in it, what of that is
 * still held, and what was freed of older memory. Unless every call is to have a sample, those of
 * one stack in one tick are summed, so most blocks cost the file nothing.
 */
#pragma once

#include "bpf/memory_records.h"
#include "capture/output/output.h"
#include "profile/definitions.h"

enum {
	MOST_HELD_BLOCKS = 3 << 20
};

/* A context and a stack of the present file, or 0 for a change that is not counted. */
static inline uint64_t site_of(uint32_t context, uint32_t stack)
{
	return (uint64_t)context << 32 | stack;
}

/* The same site in the carrier's new file. */
uint64_t site__carry(uint64_t site, struct carrier *carrier);

struct ledger_options {
	const struct output_file *file;
	struct memory_controls *controls;
	uint32_t allocated_event, held_event;
	bool takes_all;
};

struct ledger;

struct ledger *ledger__new(const struct ledger_options *options);
/* Accepts NULL. */
void ledger__free(struct ledger *ledger);

/* `carrier` is NULL for the first file. A later one begins with all that is held. */
void ledger__begin_file(struct ledger *ledger, uint64_t start, struct carrier *carrier);
/* Unless it is the last, all that is held is handed on at `end`. */
void ledger__end_file(struct ledger *ledger, uint64_t end, bool is_last);

/* In the order of the memory ring. */
void ledger__apply(struct ledger *ledger, const struct memory_change *change, uint64_t site);
/* All its changes have been applied. What it did not free still counts as held. */
void ledger__end_program(struct ledger *ledger, uint32_t global_tgid, uint32_t exec_count,
			 uint64_t time);
/* All changes up to `time` have been applied. */
void ledger__advance(struct ledger *ledger, uint64_t time);

struct ledger_counts {
	uint64_t held_blocks;
	uint64_t samples;   /* Written so far, of what was allocated. */
	uint64_t untracked; /* Blocks that were past the limit, so never count as held. */
};

struct ledger_counts ledger__counts(const struct ledger *ledger);
