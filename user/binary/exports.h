/* Finding a binary's symbols by name, as the dynamic loader does. Only for 64-bit files. */
#pragma once

#include "binary/elf_tables.h"

/* The addresses are link-time ones, and 0 for what the file lacks. It holds no resources. */
struct exports {
	struct binary *binary;
	uint64_t dynamic;
	uint64_t debug_slot; /* Only executables have one, where the loader tells debuggers its
				state. */
	uint64_t symbols, strings, hashes;
	struct {
		uint32_t bucket_count, first_symbol, filter_words, filter_shift;
	} hashing;
	/* The start of the table of hashes, which in most programs is all of it. */
	uint8_t head[1024];
	size_t head_size;
};

struct exports exports__of(struct binary *binary);
/* A symbol that the file defines. It takes a few small reads. */
bool exports__find(const struct exports *exports, const char *name, struct elf_symbol *symbol);

/* Visits what .symtab defines, or else .dynsym, until the visitor gives true, which is returned. */
typedef bool symbol_visitor(const char *name, const struct elf_symbol *symbol, void *closure);
bool visit_defined_symbols(struct binary *binary, symbol_visitor *visit, void *closure);
/* For a symbol that may not be exported. It may read the whole table. */
bool find_any_symbol(const struct exports *exports, const char *name, struct elf_symbol *symbol);

/* Copies as much as fits of the string that goes on from `prefix` in a section. A runtime's
 * version is often known only so. It may read the whole section. */
bool find_text_after(struct binary *binary, const char *section, const char *prefix, char *text,
		     size_t size);
