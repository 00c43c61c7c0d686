/* What an ELF file says about its debug information, and the files that hold it. */
#pragma once

#include <limits.h>

#include "binary/contents.h"

/* Whether the text is a build id in hex, and so is safe in a path or a URL. */
bool is_build_id(const char *text);

bool binary__has_dwarf(const struct binary *binary);
bool binary__has_compressed_dwarf(const struct binary *binary);
bool binary__has_symtab(const struct binary *binary);

/* From .gnu_debuglink. */
struct debug_link {
	char name[NAME_MAX + 1]; /* Has no slash. */
	uint32_t checksum;
};

bool debug_link__read(struct debug_link *link, struct binary *binary);
/* Reads the whole of `candidate`. */
bool debug_link__matches(const struct debug_link *link, struct binary *candidate);

/* The file into which dwz moved what several share; from .gnu_debugaltlink or .debug_sup. */
struct supplement_link {
	char path[PATH_MAX];
	char id[2 * ELF_MAX_BUILD_ID + 1]; /* In hex. */
};

bool supplement_link__read(struct supplement_link *link, struct binary *binary);
bool supplement_link__matches(const struct supplement_link *link, struct binary *candidate);

/* MiniDebugInfo: the compressed file of symbols in .gnu_debugdata. NULL if there is none. */
struct binary *binary__open_mini_debug_info(struct binary *binary);
