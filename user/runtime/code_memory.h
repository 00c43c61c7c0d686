/*
 * The memory that names a runtime's code, as BPF copied it when that code was first sampled. It
 * outlasts the code and its process.
 */
#pragma once

#include "base/buffer.h"
#include "base/table.h"
#include "binary/binary.h"
#include "bpf/runtime_records.h"

/* What was sent for one key, valid until its store changes. */
struct code_memory {
	uint64_t object; /* The address that the walker began the code with. */
	const struct buffer *pieces;
	/* Stands in for pages of the runtime's file that were not in memory, so only constants that
	 * hold no addresses may be read from there. It may be NULL. */
	struct binary *binary;
	uint64_t bias;
	const struct source_access *sources; /* See line_ends.h. */
};

/* False unless all of it is there. */
bool code_memory__read(const struct code_memory *memory, uint64_t address, void *bytes,
		       size_t size);
/* An unsigned number of up to 8 bytes; 0 if it is not there. */
uint64_t code_memory__number(const struct code_memory *memory, uint64_t address, size_t size);
/* Appends the bytes of one piece as they are. */
bool code_memory__append(const struct code_memory *memory, struct sent_memory sent,
			 struct buffer *out);
/* Appends characters of 1 (Latin-1), 2 (UTF-16) or 4 bytes as UTF-8. Bound `count` first. */
bool code_memory__text(const struct code_memory *memory, uint64_t address, size_t count,
		       size_t width, struct buffer *out);

/* Nothing tells when code is freed, so it is dropped by generations. A zeroed store is empty. */
struct code_store {
	struct {
		struct table codes;
		size_t bytes;
	} generations[2];
};

/* The piece's bytes follow it. */
void code_store__add(struct code_store *store, const struct code_piece *piece);
/* Sets `object` and `pieces`. */
bool code_store__find(const struct code_store *store, uint64_t key, struct code_memory *memory);
/* Whether it is time for the next generation. */
bool code_store__is_full(const struct code_store *store, uint32_t generation);
/* Drops the generation before the last, to make way for this one. */
void code_store__begin(struct code_store *store, uint32_t generation);
void code_store__free(struct code_store *store);
