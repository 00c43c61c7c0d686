/*
 * Reading a binary, for the code that parses one. Any thread may read. Reads fail with -ENODATA
 * outside the file, and with -ESTALE once it has changed; nothing is logged.
 */
#pragma once

#include "base/buffer.h"
#include "binary/binary.h"
#include "binary/elf_layout.h"

const struct elf_layout *binary__layout(const struct binary *binary);
uint64_t binary__size(const struct binary *binary);

int binary__read(struct binary *binary, uint64_t offset, void *bytes, size_t size);
/* The same at a link-time address, within one segment. */
int binary__read_at_address(struct binary *binary, uint64_t address, void *bytes, size_t size);
/* Appends a section's contents, decompressed; -EFBIG if they are over `limit` bytes. NULL and
 * sections without contents give -ENOENT. */
int binary__read_section(struct binary *binary, const struct elf_section *section, size_t limit,
			 struct buffer *out);

bool elf_section__is_compressed(const struct elf_section *section);

/* Where a section's contents are in the file, after any header of their compression. */
struct section_storage {
	uint32_t compression; /* ELFCOMPRESS_, or 0. */
	uint64_t offset, stored_size;
	uint64_t size; /* Once decompressed. */
};

/* -EFBIG for a compression bomb, and -EBADMSG for compression that no tool would have made. */
int binary__section_storage(struct binary *binary, const struct elf_section *section,
			    struct section_storage *storage);

struct debug_search;

/* Where the unwinder may look for its debug file, or NULL. It is borrowed, and is changed only
 * while no stack is being walked. */
const struct debug_search *binary__debug_search(const struct binary *binary);
void binary__set_debug_search(struct binary *binary, const struct debug_search *search);

/* What the unwinder keeps with a binary, under a lock of its own; NULL until it is attached. */
void *binary__attachment(const struct binary *binary);
/* `release` is called with `data` by the thread that drops the last reference. `data` may point to
 * the binary, but holds no reference to it. */
void binary__attach(struct binary *binary, void *data, void (*release)(void *data));
