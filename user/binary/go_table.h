/*
 * Go's table of functions (pclntab), which stripping leaves in place; Go 1.18 and later. It is read
 * as needed, in little memory. An instance belongs to one thread.
 */
#pragma once

#include "base/string_pool.h"
#include "binary/binary.h"
#include "binary/source_frame.h"

struct go_table;

/* NULL, quickly, if the binary has none. The binary must outlive it. */
struct go_table *go_table__open(struct binary *binary);
/* Accepts NULL. */
void go_table__free(struct go_table *table);

enum go_function_flag {
	GO_TOP_FRAME = 1,
	GO_WRITES_SP = 2,
	GO_ASSEMBLY = 4,
};

/* The real function at an address, for unwinding. */
struct go_frame {
	uint64_t entry, end;
	int32_t sp_delta; /* How far the stack pointer is below its value at the entry. */
	uint8_t flags;
	const char *name; /* Valid until the next call. */
};

bool go_table__frame(struct go_table *table, uint64_t address, struct go_frame *frame);

/* Fills `frames`, which has room for MOST_INLINED_FRAMES, and gives their number: 0 if the address
 * is not in Go code. `strings` keeps their strings. */
size_t go_table__name(struct go_table *table, uint64_t address, struct string_pool *strings,
		      struct source_frame *frames);
