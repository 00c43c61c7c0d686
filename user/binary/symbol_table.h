/*
 * The functions in a .symtab or .dynsym, by address. Only their places are in memory; a name is
 * read when it is asked for. The table holds no file, so it can outlast its binary, and serve
 * another of the same identity.
 */
#pragma once

#include "base/string_pool.h"
#include "binary/contents.h"

struct symbol_table;

/* Of the first section of `type`, SHT_SYMTAB or SHT_DYNSYM; empty if there is none. */
struct symbol_table *symbol_table__read(struct binary *binary, uint32_t type);
/* Both accept NULL. */
void symbol_table__free(struct symbol_table *table);
size_t symbol_table__footprint(const struct symbol_table *table);

struct symbol {
	const char *name; /* Without its version. */
	uint64_t start, end;
	/* If not, it is only the nearest label before the address, in the same section. */
	bool has_size;
	bool is_local_label; /* Which may begin a function, or be a place within one. */
	bool is_folded;	     /* The code is that of several functions, and the name says so. */
};

/* Of several names for one function, gives the one that its users know. */
bool symbol_table__find(struct symbol_table *table, struct binary *binary, uint64_t address,
			struct string_pool *strings, struct symbol *symbol);

/* Whether it is one of the names under which the GNU C library defines its public functions. */
bool is_private_to_libc(const char *name);
/* Where the function of such a name begins. */
bool symbol_table__find_private(struct symbol_table *table, struct binary *binary, const char *name,
				uint64_t *address);
