/* A growable run of bytes, the writing counterpart of a cursor. A zeroed buffer is empty. */
#pragma once

#include <stdint.h>

#include "base/macros.h"

struct buffer {
	uint8_t *bytes;
	size_t size, capacity;
};

/* Room for `size` more bytes, which the caller fills and then adds to buffer->size. */
uint8_t *buffer__room(struct buffer *buffer, size_t size);
void buffer__add(struct buffer *buffer, const void *bytes, size_t size);
/* Without its terminator. */
void buffer__add_string(struct buffer *buffer, const char *text);
PRINTF_LIKE(2, 3) void buffer__format(struct buffer *buffer, const char *format, ...);
/* Little-endian, in `size` bytes of at most 8. */
void buffer__add_number(struct buffer *buffer, uint64_t value, size_t size);
void buffer__add_uleb(struct buffer *buffer, uint64_t value);
void buffer__add_sleb(struct buffer *buffer, int64_t value);
/* The contents with a terminator after them, valid until the next change. */
char *buffer__string(struct buffer *buffer);
/* Leaves it empty and usable. */
void buffer__free(struct buffer *buffer);
