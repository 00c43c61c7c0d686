/* Rules for Go, which has no .eh_frame, from the table that its runtime unwinds with. */
#pragma once

#include "binary/go_table.h"
#include "unwind/code.h"

/* Fills in a zeroed rule for a pc in that function. */
void rule__from_go(struct rule *rule, const struct go_frame *function, struct code *code,
		   uint64_t pc, enum arrival arrival);
