/*
 * Naming code that has several symbols. They may be aliases of one function, or functions with the
 * same instructions that the compiler or the linker folded into one.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "binary/binary.h"

struct alias {
	char *name; /* Without its version. */
	bool is_local, is_weak;
	bool is_superseded; /* Its version is not the default. */
	bool is_function;   /* By its type, and with a size. */
};

/* Whether gold, lld or mold linked it. GNU ld folds nothing. */
bool linker_may_fold(struct binary *binary);

/*
 * The name that callers know, of at least one. For folded functions it is marked as demangle.h
 * tells, and `is_folded` is set. Reorders and alters them. The caller frees the result.
 */
char *aliases_choose(struct alias *aliases, size_t count, bool linker_folds, bool *is_folded);
