/* The tables that say which attributes each entry of a unit has. */
#pragma once

#include "binary/dwarf/unit.h"

struct attribute_layout {
	int64_t constant; /* For DW_FORM_implicit_const. */
	uint16_t form;
	enum attribute attribute;
};

struct abbreviation {
	uint64_t code;
	uint32_t tag;
	uint32_t first_attribute, attribute_count;
	int32_t size; /* Of all the values, or VARIABLE_SIZE. */
	bool has_children;
};

struct abbreviations {
	VECTOR(struct abbreviation) by_code;
	VECTOR(struct attribute_layout) attributes;
};

/* The table at `offset`, which the file keeps. It ends early where it is malformed. */
const struct abbreviations *abbreviations__at(struct dwarf_file *file, uint64_t offset,
					      struct encoding encoding);
void abbreviations__free(struct abbreviations *table);

/* NULL if there is none. */
const struct abbreviation *abbreviations__find(const struct abbreviations *table, uint64_t code);
