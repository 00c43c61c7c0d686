/* A table keyed by content that it does not keep: seeded 128-bit hashes stand in for it. */
#pragma once

#include <xxhash.h>

#include "base/table.h"

/* As table__slot. */
static inline uint64_t *content_index__slot(struct table *index, const void *bytes, size_t size)
{
	const XXH128_hash_t hash = XXH3_128bits_withSeed(bytes, size, hash_bytes("", 0));

	return table__slot(index, hash.low64, hash.high64);
}
