/* Finding the function that a person means. */
#pragma once

#include "query/tally.h"

/*
 * The shown name of the sampled function that is called `text`; else of the only one that ends in
 * it after "::", "." or "#"; else of the only one that contains it. If it was folded away, it no
 * longer is. NULL, with the candidates logged, if there is none or there are several.
 */
const char *lookup_function(const struct query *query, const struct tally *tally, const char *text);
