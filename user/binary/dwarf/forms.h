/* How DWARF stores lengths and values. */
#pragma once

#include "binary/dwarf/unit.h"

enum {
	VARIABLE_SIZE = -1
};

/* Reads the length that begins a unit or a table, which tells the size of its offsets. */
uint64_t read_initial_length(struct cursor *in, uint8_t *offset_size);
/* Where the unit or table at `offset` ends; false unless that is within the section. */
bool contribution_end(struct section_reader *section, uint64_t offset, uint64_t *end);

/* The bytes that a value of that form takes, or VARIABLE_SIZE. */
int form_size(struct encoding encoding, uint64_t form);
/* `base` is the offset of the cursor's first byte. An unknown form fails the cursor. */
struct value read_value(struct encoding encoding, uint64_t form, struct cursor *in, uint64_t base);
