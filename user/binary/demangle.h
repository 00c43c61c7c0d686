/* Readable names for C++ and Rust symbols, in bounded time and space whatever the input. */
#pragma once

enum name_style {
	NAME_SHORT, /* No template arguments, parameters or hashes. */
	NAME_FULL,
};

/* The caller frees the result. NULL if the symbol is best shown as it is. */
char *demangle(const char *symbol, enum name_style style);
