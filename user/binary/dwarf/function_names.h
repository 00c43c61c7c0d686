/*
 * What DWARF calls a function. GCC gives no linkage name to one of internal linkage, so its scopes
 * are put before its plain name, in the words that demangling would use.
 */
#pragma once

#include "binary/dwarf/unit.h"

struct function_name {
	char *text; /* The caller frees it. NULL if there is none. */
	/* It says more than the function's symbol does, as in Fortran and Ada. */
	bool overrides_symbol;
};

/* Of the function or inlined copy whose entry is at `offset`. */
struct function_name function_name_at(const struct unit *unit, uint64_t offset);
