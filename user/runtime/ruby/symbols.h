/* What Ruby does not export, found in stripped files too. Addresses are link-time ones. */
#pragma once

#include "runtime/runtime.h"

/* The function that C calls to run Ruby; empty if it is not found. */
struct address_range ruby_find_interpreter(const struct exports *exports);
/* The variable that holds the array of the names of IDs, or 0. */
uint64_t ruby_find_id_table(const struct exports *exports, uint32_t first_free_serial);
