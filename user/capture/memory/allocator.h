/* The allocator in a program or library, if it has one: the instructions to probe in it. */
#pragma once

#include "base/vector.h"
#include "binary/binary.h"
#include "bpf/memory_records.h"

struct allocator_site {
	uint64_t offset; /* In the file. */
	enum site_role role;
};

struct code_range {
	uint64_t start, size; /* At link time. */
};

/* Zeroed, it is that of a file with none. */
struct allocator {
	VECTOR(struct allocator_site) sites; /* No two have one offset. */
	/* The file is only an allocator, or is the loader: what it maps is not the program's. */
	bool maps_for_itself;
	VECTOR(struct code_range) mappers; /* Otherwise, its functions of which that is true. */
};

/* Finds it by its functions' symbols. Logs nothing. */
void allocator__read(struct allocator *allocator, struct binary *binary);
/* The same for one function, at a link-time address. */
void allocator__add_function(struct allocator *allocator, struct binary *binary, uint64_t address,
			     enum site_role role);
void allocator__free(struct allocator *allocator);
