/*
 * GNAT's names. "pkg__run" could as well be C's, so they are decoded while the binary is at hand to
 * tell, and not by readers as other languages' are.
 */
#pragma once

#include "base/table.h"
#include "binary/contents.h"

/* For a symbol that is known to be Ada's. The caller frees it; NULL if it cannot be decoded. */
char *ada_name(const char *symbol);

/* The library units that a symbol table shows to be Ada's. A zeroed one has not looked yet. */
struct ada_units {
	struct table roots;
	bool is_read;
};

/* `names` is the table's strings, which are read the first time that a symbol may be Ada's. */
bool ada_units__have(struct ada_units *units, struct binary *binary,
		     const struct elf_section *names, const char *symbol);
void ada_units__free(struct ada_units *units);
