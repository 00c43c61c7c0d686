/*
 * Finds the call frame information of a function, in .eh_frame or .debug_frame.
 *
 * With an .eh_frame_hdr, only the entries that are asked for and the pages of the table that lead
 * to them are read, so a huge library costs no more than a small one. For one thread at a time.
 */
#pragma once

#include "base/cursor.h"
#include "binary/binary.h"

/* An FDE joined with its CIE. The instructions are valid until the next lookup. */
struct cfi_function {
	uint64_t start, end;
	uint64_t code_alignment;
	int64_t data_alignment;
	uint64_t return_column;
	bool is_signal_frame;
	struct cursor common_instructions, instructions;
};

struct cfi;

/* Reads nothing yet. The binary must outlive it. */
struct cfi *cfi__new(struct binary *binary);
/* Accepts NULL. */
void cfi__free(struct cfi *cfi);

/* -ENOENT if no well-formed entry covers the link-time address. Other failures may pass: those of
 * reading a binary, and -ENOMEM if its section is more than is left of the allowance. */
int cfi__find(struct cfi *cfi, uint64_t address, struct cfi_function *function);
/* For a walk: the same, and then in the .debug_frame of the binary's debug file, which is sought
 * once, by binary__debug_search(), and not kept open. */
int cfi__find_anywhere(struct cfi *cfi, uint64_t address, struct cfi_function *function);
