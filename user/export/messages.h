/* The memory of a protobuf-c message that is being put together, released all at once. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/buffer.h"
#include "base/vector.h"

/* A zeroed one is empty. */
struct messages {
	VECTOR(void *) blocks;
};

void messages__free(struct messages *messages);

/* Zeroed. */
void *messages__array(struct messages *messages, size_t count, size_t size);
/* A blank message. */
void *messages__one(struct messages *messages, const ProtobufCMessageDescriptor *type);
/* Pointers to `count` blank messages, as a repeated field holds them. */
void *messages__list(struct messages *messages, const ProtobufCMessageDescriptor *type,
		     size_t count);
/* A copy that is valid UTF-8, as a string field must be. */
char *messages__text(struct messages *messages, const char *text);

/* Appends the encoded message. */
void message_pack(const ProtobufCMessage *message, struct buffer *out);
