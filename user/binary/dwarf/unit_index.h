/* Which unit describes an address. A zeroed index has read nothing yet. */
#pragma once

#include "binary/dwarf/ranges.h"

#define NO_UNIT UINT64_MAX

struct unit_range {
	struct range range;
	uint64_t unit;
};

struct unit_index {
	VECTOR(struct unit_range) ranges;
	bool has_aranges, has_all;
};

/* Sets `units[i]` to the offset of the unit for wanted address `i`, or to NO_UNIT. */
void unit_index__find(struct unit_index *index, struct dwarf_file *file, struct address_set wanted,
		      uint64_t *units);
void unit_index__free(struct unit_index *index);
