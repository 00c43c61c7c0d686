/* Which namespaces, types and functions of a unit lie within which. Entries do not say so. */
#pragma once

#include "binary/dwarf/unit.h"

struct outline_node {
	uint64_t offset;
	uint32_t parent; /* An index; 0 at the unit's top. */
	uint32_t tag;
	uint32_t line, column;
	bool has_name;
};

struct outline {
	VECTOR(struct outline_node) nodes; /* By offset. Entry 0 stands for the unit. */
};

/* Read on first need, and kept until the file's outlines are trimmed. */
const struct outline *outline__of(const struct unit *unit);
/* Frees them if they take more than so many bytes. Accepts NULL. */
void dwarf_file__trim_outlines(struct dwarf_file *file, size_t most_bytes);

/* The index of the entry at that offset, or 0. */
uint32_t outline__find(const struct outline *outline, uint64_t offset);
/* The child of `parent` that follows the node at `index`, or 0. Begin with `parent` itself. */
uint32_t outline__next_child(const struct outline *outline, uint32_t parent, uint32_t index);
