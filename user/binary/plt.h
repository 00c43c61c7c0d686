/* What the stubs of a procedure linkage table call, found by the slot that each jumps through. */
#pragma once

#include "base/string_pool.h"
#include "binary/contents.h"

/* A zeroed one has read nothing yet. It holds no file. */
struct plt {
	VECTOR(struct plt_slot) slots;
	uint32_t symbols; /* The index of the section that names them. */
	int readings;	  /* After one, it has the slots of .rela.plt; after two, all. */
};

struct plt_slot {
	uint64_t address;
	uint64_t resolver;
	uint32_t symbol;
};

struct plt_target {
	const char *name;  /* NULL for a function of the binary's own, perhaps indirect, */
	uint64_t resolver; /* which is named after the code at this address. */
};

bool plt_contains(const struct binary *binary, uint64_t address);
bool plt__find(struct plt *plt, struct binary *binary, uint64_t address,
	       struct string_pool *strings, struct plt_target *target);
/* The same for a slot of the global offset table that code calls through, with no stub. */
bool plt__find_slot(struct plt *plt, struct binary *binary, uint64_t place,
		    struct string_pool *strings, struct plt_target *target);
/* The same by the address of a slot, which code may also jump through without a stub. */
bool plt__find_by_slot(struct plt *plt, struct binary *binary, uint64_t place,
		       struct string_pool *strings, struct plt_target *target);
void plt__free(struct plt *plt);
