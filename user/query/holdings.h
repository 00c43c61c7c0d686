/*
 * Held memory. A file tells when bytes came to be held and when they were freed, so what is held
 * at any time is the one less the other.
 */
#pragma once

#include "base/table.h"
#include "profile/profile.h"

/* Of memory's two events, or 0 if the profile has none. */
uint32_t allocated_event_of(const struct profile *profile);
uint32_t held_event_of(const struct profile *profile);

static inline bool is_memory_event(const struct profile *profile, uint32_t event)
{
	return event && (event == allocated_event_of(profile) || event == held_event_of(profile));
}

/* What a sample adds to the bytes that count as held. Taking some off wraps around. */
static inline uint64_t held_change_of(const struct profile_sample *sample)
{
	if (sample->holding == HOLDING_FREED || sample->holding == HOLDING_HANDED_ON)
		return -sample->value;
	return sample->holding == HOLDING_BEGINS ? sample->value : 0;
}

/* The stack of a sample of memory, without the allocator's own function or C++'s operator new above
 * it. Otherwise all bytes would be malloc's own. */
uint32_t allocating_stack(const struct profile *profile, uint32_t stack);

/* What has been freed by some time. Zeroed, it is empty. */
struct frees {
	struct table bytes; /* By context and stack, and by birth. */
};

/* A failure to read has been logged. */
int frees__gather(struct frees *frees, const struct profile *profile, uint64_t end);
/* How much of a HOLDING_BEGINS sample is left. Each freed byte is taken off only once. */
uint64_t frees__take_off(struct frees *frees, const struct profile_sample *sample);
void frees__free(struct frees *frees);
