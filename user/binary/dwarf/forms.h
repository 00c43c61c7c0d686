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

/* A part of a section, read from start to end through a view of bounded size. */
struct stream {
	struct section_reader *section;
	struct cursor in;
	uint64_t base, end; /* The offsets of the cursor's first byte, and of the part's end. */
};

struct stream stream__over(struct section_reader *section, uint64_t offset, uint64_t end);
/* Whether there is more to read. If so, the cursor holds any one record of a real file. */
bool stream__has_more(struct stream *stream);

/* The bytes that a value of that form takes, or VARIABLE_SIZE. */
int form_size(struct encoding encoding, uint64_t form);
/* `base` is the offset of the cursor's first byte. An unknown form fails the cursor. */
struct value read_value(struct encoding encoding, uint64_t form, struct cursor *in, uint64_t base);
