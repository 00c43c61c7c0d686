/*
 * The manglings of languages other than C++ and Rust, for demangle.c. Each function appends the
 * name to `out`, or gives false if the symbol is not surely of its language.
 */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "binary/demangle.h"

typedef bool mangling(const char *symbol, enum name_style style, struct buffer *out);

mangling demangle_d, demangle_fortran, demangle_haskell, demangle_ocaml, demangle_pascal;
