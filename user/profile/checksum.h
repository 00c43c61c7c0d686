/* The file format's checksums. */
#pragma once

#include <stdint.h>
#include <zlib.h>

static inline uint32_t checksum(const void *bytes, size_t size)
{
	return crc32_z(0, bytes, size);
}

/* Of a chunk's header. Where it belongs counts too, so a chunk that has moved is noticed. */
static inline uint32_t checksum_at(uint64_t recording_id, uint64_t offset, const void *bytes,
				   size_t size)
{
	const uint64_t place[] = { recording_id, offset };

	return crc32_z(checksum(place, sizeof(place)), bytes, size);
}
