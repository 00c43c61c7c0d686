/* A profile's tables, by the section that fills them: from processes to modules. */
#pragma once

#include "base/string_pool.h"
#include "profile/format.h"
#include "profile/profile.h"

/* Gives a zeroed profile its blank entries, and its recording the empty strings of `strings`. */
void tables__init(struct profile *profile, struct string_pool *strings);
void tables__free(struct profile *profile);

struct table_view {
	char *items;
	size_t count;
};

/* Valid until the table grows. */
struct table_view tables__view(const struct profile *profile, enum section section);
void *tables__entry(const struct profile *profile, enum section section, size_t index);
/* Adds a copy of the blank entry, and returns its index. */
uint32_t tables__add(struct profile *profile, enum section section);

/* Over all of them, with frames, locations and stacks. */
size_t tables__entry_count(const struct profile *profile);
/* Whether any has more than MAX_TABLE_SIZE entries. */
bool tables__are_too_large(const struct profile *profile);
/* The place of the event with this name, which is interned, and unit; it is added if it is new.
 * Where the name is taken by an event in another unit, it gains a suffix. */
uint32_t tables__intern_event(struct profile *profile, struct string_pool *strings,
			      struct profile_event event);
/* Adds a note that is not there yet. `text` is interned. */
void tables__add_note(struct profile *profile, const char *text);
/* Forgets a parent wherever a process would be its own ancestor, as only a forged file says. */
void tables__break_cycles(struct profile *profile);
