/*
 * Inlined functions and source lines from DWARF 2 to 5: compressed, shared by dwz, or split.
 *
 * A lookup takes many addresses, reads only the units that hold them, each once, and keeps no
 * parsed unit. libdw is not used because it loads and inflates every section whole, and opens the
 * files that the DWARF names by itself, outside the process's root and whatever their type.
 */
#pragma once

#include "base/string_pool.h"
#include "binary/debug_search.h"
#include "binary/source_frame.h"

struct dwarf;

/* `supplement` is dwz's shared file, or NULL. Takes references to both. */
struct dwarf *dwarf__new(struct binary *binary, struct binary *supplement);
/* Accepts NULL. */
void dwarf__free(struct dwarf *dwarf);
/* The bytes of memory that it holds between lookups. Accepts NULL. */
size_t dwarf__footprint(const struct dwarf *dwarf);

struct dwarf_lookup {
	const uint64_t *addresses; /* Ascending and distinct. */
	size_t count;
	const struct debug_search *search; /* For split units. */
	struct string_pool *strings;	   /* Keeps the frames' strings. */
	/* Called at most once for an address. Code that has lines but no function, as assembly may,
	 * has one frame with no symbol. False ends the lookup. */
	bool (*found)(void *closure, uint64_t address, struct source_frame *frames, size_t count);
	void *closure;
};

/* Malformed units are passed over. -ECANCELED if it was ended, or took far longer than real DWARF
 * does. */
int dwarf__lookup(struct dwarf *dwarf, const struct dwarf_lookup *lookup);
