/* An assembly's PE file as a process has it in memory, and the names in its metadata (ECMA-335). */
#pragma once

#include "base/buffer.h"
#include "runtime/process_memory.h"

enum {
	METADATA_TABLES = 64,
	LONGEST_METADATA_NAME = 1024,
	CACHED_BLOCKS = 128,
	CACHED_BLOCK_BYTES = 1024,
};

/* Of images that are never unloaded, whose tables are searched again and again. Zeroed, it is
 * empty. */
struct block_cache {
	struct cached_block {
		uint64_t end;
		uint8_t bytes[CACHED_BLOCK_BYTES];
	} blocks[CACHED_BLOCKS];
};

/* It holds no resources, and reads what it needs when asked. */
struct image {
	const struct process_memory *memory;
	struct block_cache *cache; /* NULL, unless it is set after opening. */
	uint64_t base;
	uint32_t precompiled_header; /* An offset from the base, or 0. */
	uint64_t strings, strings_size;
	uint8_t wide_heaps;
	uint32_t row_counts[METADATA_TABLES];
	uint64_t tables[METADATA_TABLES];
};

/* False unless an assembly begins there, laid out either as its file or by its sections. */
bool image__open(struct image *image, const struct process_memory *memory, uint64_t base);
/* As process_memory__read, for a few bytes of the image. */
bool image__read(const struct image *image, uint64_t address, void *bytes, size_t size);
/* Appends "Namespace.Outer.Inner.Method", for a row of the table of methods. */
bool image__name_method(const struct image *image, uint32_t method, struct buffer *out);
/* Appends the name that its file was built with, such as "App.dll". */
bool image__name_file(const struct image *image, struct buffer *out);
