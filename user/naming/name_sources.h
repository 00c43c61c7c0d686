/* The files and tables that can name one binary's code, each loaded on first need. */
#pragma once

#include "base/string_pool.h"
#include "binary/debug_search.h"
#include "binary/dwarf/dwarf.h"
#include "binary/source_frame.h"

struct name_sources;

struct name_sources *name_sources__new(const char *build_id);
void name_sources__free(struct name_sources *sources);
size_t name_sources__footprint(const struct name_sources *sources);

/* Takes a reference to `binary`, which is NULL if only its debug files can be had, and looks for
 * those that are missing. True if it found one that earlier answers did not come from. */
bool name_sources__open(struct name_sources *sources, struct binary *binary,
			const struct debug_search *search);
/* Releases the binary and all files in a process's root, and keeps what does not depend on them. */
void name_sources__close(struct name_sources *sources);

/* The rest is for an open one. */

bool name_sources__has_debug_file(const struct name_sources *sources);
/* The build id of a file that is missing, or NULL. */
const char *name_sources__wanted(const struct name_sources *sources);
/* Offers that file, and takes `fd`. True if it is the right one. */
bool name_sources__supply(struct name_sources *sources, int fd, const struct debug_search *search);

struct table_name {
	size_t count;		 /* Of frames. */
	uint64_t function_start; /* By the unwind data, if there are none; or 0. */
	bool is_final;		 /* DWARF has nothing to add. */
};

/* Names an address without DWARF. `frames` has room for MOST_INLINED_FRAMES. */
struct table_name name_sources__find(struct name_sources *sources, uint64_t address,
				     struct string_pool *strings, struct source_frame *frames);

/* The stretch of code that holds an address: a function, or a part that was split off one. */
struct code_extent {
	uint64_t start, end; /* Both are 0 if they are unknown. */
	const char *symbol;  /* NULL if there is none. */
};

struct code_extent name_sources__extent(struct name_sources *sources, uint64_t address,
					struct string_pool *strings);

/* For a name that DWARF gave and `strings` keeps: "write" for "__GI___libc_write". */
const char *name_sources__public_name(struct name_sources *sources, const char *name,
				      struct string_pool *strings);

enum dwarf_kind {
	NO_DWARF,
	PLAIN_DWARF,
	COMPRESSED_DWARF, /* A lookup costs much the same however few its addresses. */
};

enum dwarf_kind name_sources__dwarf(const struct name_sources *sources);
void name_sources__look_in_dwarf(struct name_sources *sources, const struct dwarf_lookup *lookup);
