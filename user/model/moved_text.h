/*
 * Loaders for huge pages copy a program's text to anonymous memory at its own address. A JIT may
 * just as well have been given the place of a library that is gone, so only the bytes can tell.
 */
#pragma once

#include "model/map_group.h"

/* For mappings that were read from /proc, by address: notes which lie where a neighbour's file has
 * its text. `program` is any other mapping of the executable, or NULL. */
void moved_text__find(struct mapping *mappings, size_t count, const struct mapping *program);

/* The part of a mapping with an original that has `address`, as if it still showed that file. It
 * borrows the file. False if the file has no text there. */
bool moved_text__as_file(const struct mapping *mapping, uint64_t address, struct mapping *as_file);

/* Whether the process's `code` at `address` is that of the mapping's original. It reads the file.
 * If either could not be read, the earlier evidence stands. */
bool moved_text__matches(const struct mapping *mapping, uint64_t address, const uint8_t *code,
			 size_t size);
