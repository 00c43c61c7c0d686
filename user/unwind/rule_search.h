/* Chooses among a binary's sources of unwind data. Slow: its answers are meant to be cached. */
#pragma once

#include "unwind/code.h"

/* Fills in a zeroed rule for a link-time pc. False if the file cannot be read at present. `cache`
 * may be NULL. */
bool rule__search(struct rule *rule, struct binary *binary, struct instruction_cache *cache,
		  uint64_t pc, enum arrival arrival);
/* The same by the instructions alone, for where that rule has led to no caller. */
bool rule__search_again(struct rule *rule, struct binary *binary, struct instruction_cache *cache,
			uint64_t pc, enum arrival arrival);
