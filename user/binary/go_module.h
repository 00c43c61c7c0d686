/* Finding the Go runtime's tables in a binary, which may be stripped. */
#pragma once

#include "binary/section_reader.h"

#define GO_1_18_MAGIC UINT32_C(0xfffffff0)
#define GO_1_20_MAGIC UINT32_C(0xfffffff1)

/* The address of the function table's header; 0 if this is not Go 1.18 or later. */
uint64_t go_find_table(struct binary *binary);

/* From the runtime's `moduledata`. */
struct go_module {
	uint64_t text;
	uint64_t function_data; /* What the offsets of inlining trees count from. */
};

/* `names` is the address of the table's function names, by which the module is recognised. */
bool go_find_module(struct binary *binary, uint64_t table, uint64_t names, uint32_t magic,
		    struct go_module *module);

/* Reads from a link-time address to the end of its segment; NULL if nothing is loaded there. */
struct section_reader *go_reader_at(struct binary *binary, uint64_t address);
