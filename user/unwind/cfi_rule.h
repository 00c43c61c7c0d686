/* Runs a function's call frame instructions. */
#pragma once

#include "binary/cfi.h"
#include "unwind/machine.h"

/* Fills in a zeroed rule for an address within the function; false if they are malformed. */
bool rule__from_cfi(struct rule *rule, const struct machine *machine,
		    const struct cfi_function *function, uint64_t address);
