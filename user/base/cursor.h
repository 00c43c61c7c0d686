/*
 * The one way to read untrusted binary data. A read past the end gives zero and sets `failed`,
 * which stays set, so a parser may check once after a run of reads. Numbers are little-endian.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
	const uint8_t *bytes;
	size_t size, position;
	bool failed;
};

static inline struct cursor cursor__over(const void *bytes, size_t size)
{
	return (struct cursor){ .bytes = bytes, .size = size };
}

static inline size_t cursor__left(const struct cursor *cursor)
{
	return cursor->failed ? 0 : cursor->size - cursor->position;
}

static inline void cursor__seek(struct cursor *cursor, uint64_t position)
{
	if (position > cursor->size)
		cursor->failed = true;
	else
		cursor->position = position;
}

/* The next `size` bytes in place, or NULL. */
static inline const uint8_t *cursor__take(struct cursor *cursor, uint64_t size)
{
	if (!cursor->bytes || cursor->failed || size > cursor__left(cursor)) {
		cursor->failed = true;
		return NULL;
	}
	cursor->position += size;
	return cursor->bytes + cursor->position - size;
}

/* A cursor over the next `size` bytes; it has failed too if they are not there. */
static inline struct cursor cursor__slice(struct cursor *cursor, uint64_t size)
{
	const uint8_t *bytes = cursor__take(cursor, size);

	return (struct cursor){ .bytes = bytes, .size = bytes ? size : 0, .failed = !bytes };
}

/* An unsigned number of up to 8 bytes. */
static inline uint64_t cursor__number(struct cursor *cursor, size_t size)
{
	const uint8_t *bytes = cursor__take(cursor, size);
	uint64_t value = 0;

	if (bytes)
		memcpy(&value, bytes, size);
	return value;
}

static inline uint8_t cursor__u8(struct cursor *cursor)
{
	return cursor__number(cursor, 1);
}

static inline uint16_t cursor__u16(struct cursor *cursor)
{
	return cursor__number(cursor, 2);
}

static inline uint32_t cursor__u32(struct cursor *cursor)
{
	return cursor__number(cursor, 4);
}

static inline uint64_t cursor__u64(struct cursor *cursor)
{
	return cursor__number(cursor, 8);
}

static inline uint64_t cursor__leb128(struct cursor *cursor, bool is_signed)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64 && cursor__left(cursor); shift += 7) {
		const uint8_t byte = cursor->bytes[cursor->position++];

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		if (is_signed && (byte & 0x40) && shift + 7 < 64)
			value |= UINT64_MAX << (shift + 7);
		return value;
	}
	cursor->failed = true;
	return 0;
}

static inline uint64_t cursor__uleb(struct cursor *cursor)
{
	return cursor__leb128(cursor, false);
}

static inline int64_t cursor__sleb(struct cursor *cursor)
{
	return (int64_t)cursor__leb128(cursor, true);
}

/* A terminated string in place; "" on failure. */
static inline const char *cursor__string(struct cursor *cursor)
{
	const size_t left = cursor__left(cursor);
	const size_t length =
		left ? strnlen((const char *)cursor->bytes + cursor->position, left) : 0;
	const uint8_t *text = cursor__take(cursor, length + 1);

	return text ? (const char *)text : "";
}
