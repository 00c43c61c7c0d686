/* What the recorder's parts remember of the model's entities. Each has a slot, and its own type. */
#pragma once

#include "model/entities.h"

enum attachment_owner {
	FOR_HISTORY,
	FOR_GENERATED_CODE,
	FOR_UPKEEP,
	FOR_COPY_HINTS,
	FOR_STEPPING,
	OWNER_COUNT,
};

/* NULL if it has not been made. */
static inline void *attachment__find(const struct entity *entity, enum attachment_owner owner)
{
	return entity->attachments ? ((void **)entity->attachments)[owner] : NULL;
}

/* It is made on first need, zeroed, and lasts until attachments__free. */
static inline void *attachment__get(struct entity *entity, enum attachment_owner owner, size_t size)
{
	void **slots = entity->attachments =
		entity->attachments ?: memory_new(OWNER_COUNT, sizeof(void *));

	return slots[owner] = slots[owner] ?: memory_new(1, size);
}

static inline void attachments__free(struct entity *entity)
{
	for (enum attachment_owner owner = 0; owner < OWNER_COUNT; owner++)
		free(attachment__find(entity, owner));
	free(entity->attachments);
}
