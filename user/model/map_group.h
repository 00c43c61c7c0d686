/*
 * One address space: its executable mappings, each with the time at which it appeared, and for a
 * while those that were replaced. Changes must be made in time order.
 *
 * The kernel does not report unmapping. That is harmless: nothing runs at such an address until a
 * new mapping there is reported. When very many have gathered, they are lost, to be repaired.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "model/mapped_file.h"

/* The file whose text was at a place before other memory took it; see moved_text.h. */
struct original_text {
	struct mapped_file *file; /* It has a binary. NULL if there was none. */
	uint64_t base;		  /* Where its offset 0 would be. */
	bool is_copied;		  /* The latest sample there ran the file's bytes. */
};

struct mapping {
	uint64_t start, end;
	uint64_t offset; /* In the file, of `start`. */
	uint64_t since;
	struct mapped_file *file;
	struct original_text original;
};

/* Drops its references. */
void mapping__put(const struct mapping *mapping);

struct map_group;

/* Empty, with one reference. */
struct map_group *map_group__new(void);
/* What a forked child has. The mappings are shared until either group changes. */
struct map_group *map_group__clone(const struct map_group *group);
struct map_group *map_group__get(struct map_group *group);
/* Accepts NULL. */
void map_group__put(struct map_group *group);
bool map_group__is_shared(const struct map_group *group);

/* Valid until the group changes; NULL if nothing is known there at that time. */
const struct mapping *map_group__find(const struct map_group *group, uint64_t address,
				      uint64_t time);

/* Those of the present. */
void map_group__visit(const struct map_group *group,
		      void (*visit)(const struct mapping *mapping, void *closure), void *closure);

/* Replaces what it overlaps, from mapping->since on. Takes its own reference to the file. */
void map_group__add(struct map_group *group, const struct mapping *mapping);
/* Takes a sample's `code` at its pc as evidence of whether moved text is its original's. */
void map_group__compare_text(struct map_group *group, uint64_t pc, uint64_t time,
			     const uint8_t *code, size_t size);
/* mremap: what was at `from` is at `to` from `time` on. */
void map_group__move(struct map_group *group, uint64_t from, uint64_t to, uint64_t size,
		     uint64_t time);

/* Changes between these times went unreported: nothing is known from `from` on, and changes before
 * `until` are ignored, since a lost one may have undone them. */
void map_group__lose(struct map_group *group, uint64_t from, uint64_t until);
/* The end of its latest loss, or 0. */
uint64_t map_group__followed_since(const struct map_group *group);
/* Whether a failed lookup at `time` may be due to a loss. */
bool map_group__is_blind(const struct map_group *group, uint64_t time);
/* Whether the group still waits for map_group__repair, and that would help a lookup at `time`. */
bool map_group__wants_repair(const struct map_group *group, uint64_t time);
/*
 * Fills in `mappings`, which were read from the process at `read_at` or later; all changes up to
 * the end of that reading must have been added. What no change has touched since the loss ended
 * was there all along, and counts from then.
 */
void map_group__repair(struct map_group *group, const struct mapping *mappings, size_t count,
		       uint64_t read_at);

/* Forgets what no lookup at `time` or later needs; returns whether anything replaced remains. */
bool map_group__prune(struct map_group *group, uint64_t time);
