/* The readers of a binary's unwind tables, kept with it from its first frame on. A reader is for
 * one thread at a time, so threads that want one at the same moment each get their own. */
#pragma once

#include "binary/cfi.h"
#include "binary/go_table.h"

struct unwind_data {
	struct cfi *cfi;
	struct go_table *go; /* NULL if it is no Go program. */
	struct shelf *shelf;
	bool may_be_go; /* Its file has not yet answered that. */
	bool has_v8;
};

/* Any thread. */
struct unwind_data *unwind_data__borrow(struct binary *binary);
/* For AUTO. */
void unwind_data__give_back(struct unwind_data **data);
