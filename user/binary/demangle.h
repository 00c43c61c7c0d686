/* Readable names for the symbols of compiled languages, in bounded time and space whatever the
 * input. */
#pragma once

enum name_style {
	NAME_SHORT, /* No template arguments, parameters or hashes. */
	NAME_FULL,
};

/*
 * Folded code has the symbol "A [folded with B]" or "A [folded with B and others]". If any of its
 * functions has another short name than A, then B has; so where A and B read alike, only A is
 * shown.
 */
#define FOLDED_WITH " [folded with "

/* The caller frees the result. NULL if the symbol is best shown as it is. */
char *demangle(const char *symbol, enum name_style style);
