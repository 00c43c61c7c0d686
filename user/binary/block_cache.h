/*
 * Blocks of binaries that were read lately, for all threads and in bounded memory. Code, unwind
 * entries and symbols' names are read a few bytes at a time, and each real read costs two system
 * calls. A block is known by its file's contents, so it stays right if that file changes.
 */
#pragma once

#include "binary/contents.h"

/* As binary__read_at_address and binary__read, but what is cached is given even after the file has
 * changed. They are for small, scattered reads. */
int block_cache__read_at_address(struct binary *binary, uint64_t address, void *bytes, size_t size);
int block_cache__read(struct binary *binary, uint64_t offset, void *bytes, size_t size);

/* Empties it, and lets it hold about so many bytes from now on. At first it holds 256 KiB. */
void block_cache__reset(size_t bytes);
