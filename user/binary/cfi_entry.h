/* The encoding of CIEs and FDEs. */
#pragma once

#include "binary/cfi.h"

/* Bytes of a section, and where they are. */
struct cfi_bytes {
	struct cursor in;
	uint64_t address; /* Of in.bytes: link-time in .eh_frame, an offset in .debug_frame. */
	bool is_debug_frame;
};

struct cfi_entry {
	struct cfi_bytes body; /* What follows the length and the id. */
	bool is_cie;
	uint64_t cie_address;
};

/* A pointer in a DW_EH_PE_ encoding. Those that need more than its own address fail the cursor. */
uint64_t cfi_bytes__pointer(struct cfi_bytes *bytes, uint8_t encoding);
/* The whole size that the next entry claims; 0 at a terminator. Does not move the cursor. */
uint64_t cfi_bytes__entry_size(const struct cfi_bytes *bytes);
/* False at a terminator, or if the entry is cut off. */
bool cfi_bytes__next_entry(struct cfi_bytes *bytes, struct cfi_entry *entry);

/* `function` points into the bytes of both entries. */
bool cfi_function__parse(struct cfi_function *function, struct cfi_entry cie, struct cfi_entry fde);
