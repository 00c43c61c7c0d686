/*
 * What a file has defined, kept so that the next file can repeat some of it. Memory that is still
 * held needs that: its stack was walked long ago, and its thread and its code may be gone.
 */
#pragma once

#include "profile/profile.h"
#include "profile/schema.h"
#include "profile/writer.h"

struct definitions;

struct definitions *definitions__new(void);
/* Once their writer is closed. Accepts NULL. */
void definitions__free(struct definitions *definitions);

/* For the writer, from any thread. Arguments are copied. */
void definitions__keep_record(struct definitions *definitions, enum section section,
			      profile_ref ref, const void *record);
void definitions__keep_location(struct definitions *definitions, uint32_t module, uint64_t address);
void definitions__keep_names(struct definitions *definitions, uint32_t location,
			     uint64_t function_start, const struct profile_frame *frames,
			     size_t count);
/* These two take what they are given. `leaves` has each stack's node, by its id. */
void definitions__keep_stacks(struct definitions *definitions, struct profile_stack *nodes,
			      uint32_t *leaves);

/* Returns the path of the location's module, which lives as long as they do. */
const char *definitions__place_of(struct definitions *definitions, uint32_t location,
				  uint64_t *address);

/* Repeats one file's contexts and stacks in another, as they are asked for. */
struct carrier;

/* Takes `from`, which must have its stacks. */
struct carrier *carrier__new(struct definitions *from, struct profile_writer *to);
/* Each turns an id of the old file into one of the new. */
uint32_t carrier__context(struct carrier *carrier, uint32_t context);
uint32_t carrier__stack(struct carrier *carrier, uint32_t stack);
/* Repeats the names, and frees the carrier, which `closure` is. From any thread, once the old file
 * is closed and while the new one is not. */
void carrier__finish(void *closure);
