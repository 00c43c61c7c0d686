#include "base/buffer.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>

#include "base/vector.h"

uint8_t *buffer__room(struct buffer *buffer, size_t size)
{
	buffer->bytes = vector_grown(buffer->bytes, &buffer->capacity, buffer->size + size, 1);
	return buffer->bytes + buffer->size;
}

void buffer__add(struct buffer *buffer, const void *bytes, size_t size)
{
	if (size)
		memcpy(buffer__room(buffer, size), bytes, size);
	buffer->size += size;
}

void buffer__add_string(struct buffer *buffer, const char *text)
{
	buffer__add(buffer, text, strlen(text));
}

void buffer__format(struct buffer *buffer, const char *format, ...)
{
	for (size_t room = 128;;) {
		va_list arguments;

		va_start(arguments, format);
		const int length =
			vsnprintf((char *)buffer__room(buffer, room), room, format, arguments);
		va_end(arguments);
		if (length < 0)
			memory_exhausted();
		if ((size_t)length < room) {
			buffer->size += length;
			return;
		}
		room = (size_t)length + 1;
	}
}

void buffer__add_number(struct buffer *buffer, uint64_t value, size_t size)
{
	buffer__add(buffer, &value, size);
}

enum {
	LONGEST_LEB128 = 10
};

void buffer__add_uleb(struct buffer *buffer, uint64_t value)
{
	uint8_t *out = buffer__room(buffer, LONGEST_LEB128);

	for (; value >= 0x80; value >>= 7)
		*out++ = value | 0x80;
	*out++ = value;
	buffer->size = out - buffer->bytes;
}

void buffer__add_sleb(struct buffer *buffer, int64_t value)
{
	uint8_t *out = buffer__room(buffer, LONGEST_LEB128);

	for (; value < -0x40 || value >= 0x40; value >>= 7)
		*out++ = value | 0x80;
	*out++ = value & 0x7f;
	buffer->size = out - buffer->bytes;
}

char *buffer__string(struct buffer *buffer)
{
	*buffer__room(buffer, 1) = 0;
	return (char *)buffer->bytes;
}

void buffer__free(struct buffer *buffer)
{
	free(buffer->bytes);
	*buffer = (struct buffer){ 0 };
}
