/* What an ELF file's headers say, the same for either class. Every field is untrusted. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/vector.h"

enum {
	ELF_MAX_BUILD_ID = 64
};

struct elf_segment {
	uint32_t type, flags; /* PT_ and PF_ */
	uint64_t offset, address;
	uint64_t size; /* In the file. */
	uint64_t memory_size, alignment;
};

struct elf_section {
	const char *name;
	uint32_t type, link; /* SHT_, and another section's index. */
	uint64_t flags;	     /* SHF_ */
	uint64_t offset, address, size;
};

struct elf_layout {
	bool is_64_bit;
	uint16_t machine; /* EM_ */
	uint64_t entry;
	VECTOR(struct elf_segment) segments;
	VECTOR(struct elf_section) sections; /* By index. */
	/* Their table is absent or broken, and `sections` has only the dynamic symbols. */
	bool lacks_section_headers;
	char *section_names;
	char build_id[2 * ELF_MAX_BUILD_ID + 1]; /* In hex, or "". */
	bool has_go_build_id;
	uint64_t digest; /* Of the headers and the build ids. */
};

/* -ENOEXEC unless it is little-endian ELF. Free the layout after a failure too. */
int elf_layout__read(struct elf_layout *layout, int fd);
void elf_layout__free(struct elf_layout *layout);

static inline size_t elf_layout__word_size(const struct elf_layout *layout)
{
	return layout->is_64_bit ? sizeof(uint64_t) : sizeof(uint32_t);
}

/* The first of that name or type; NULL if there is none. */
const struct elf_section *elf_layout__section(const struct elf_layout *layout, const char *name);
const struct elf_segment *elf_layout__segment(const struct elf_layout *layout, uint32_t type);
/* ".debug_NAME", or else ".zdebug_NAME"; NULL if there is neither. */
const struct elf_section *elf_layout__debug_section(const struct elf_layout *layout,
						    const char *name);
/* The loaded segment that holds a link-time address, or NULL. */
const struct elf_segment *elf_layout__segment_at(const struct elf_layout *layout, uint64_t address);
/* Where `size` bytes at a link-time address are in the file; false unless one segment has all. */
bool elf_layout__offset_of(const struct elf_layout *layout, uint64_t address, size_t size,
			   uint64_t *offset);
