#include "export/messages.h"

#include "base/text.h"

void messages__free(struct messages *messages)
{
	vector_for_each(block, &messages->blocks)
		free(*block);
	vector_free(&messages->blocks);
}

void *messages__array(struct messages *messages, size_t count, size_t size)
{
	vector_push(&messages->blocks, memory_new(count, size));
	return *vector_last(&messages->blocks);
}

void *messages__one(struct messages *messages, const ProtobufCMessageDescriptor *type)
{
	void *message = messages__array(messages, 1, type->sizeof_message);

	protobuf_c_message_init(type, message);
	return message;
}

void *messages__list(struct messages *messages, const ProtobufCMessageDescriptor *type,
		     size_t count)
{
	void **list = messages__array(messages, count, sizeof(*list));
	char *items = messages__array(messages, count, type->sizeof_message);

	for (size_t i = 0; i < count; i++) {
		list[i] = items + i * type->sizeof_message;
		protobuf_c_message_init(type, list[i]);
	}
	return list;
}

char *messages__text(struct messages *messages, const char *text)
{
	struct buffer valid = { 0 };

	text_add_valid(&valid, text);
	vector_push(&messages->blocks, buffer__string(&valid));
	return *vector_last(&messages->blocks);
}

void message_pack(const ProtobufCMessage *message, struct buffer *out)
{
	uint8_t *room = buffer__room(out, protobuf_c_message_get_packed_size(message));

	out->size += protobuf_c_message_pack(message, room);
}
