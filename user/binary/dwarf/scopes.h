/* The functions of a unit, inlined or not, that hold the wanted addresses. */
#pragma once

#include "base/string_pool.h"
#include "binary/dwarf/ranges.h"

struct scope {
	uint32_t caller;   /* The scope that it was inlined into; 0 for a real function. */
	uint32_t function; /* The real function at the end of that chain. */
	uint32_t call_file, call_line;
	uint64_t offset;    /* Of its entry. */
	const char *symbol; /* Once it has been asked for. */
	bool overrides_symbol;
};

struct scopes {
	const struct unit *unit;
	VECTOR(struct scope) all; /* Entry 0 is none. Callers come first. */
	uint32_t *innermost;	  /* For each wanted address. */
};

void scopes__find(struct scopes *scopes, const struct unit *unit, struct address_set wanted);
void scopes__free(struct scopes *scopes);

/* Sets the scope's symbol as function_names.h tells, kept in `strings`; "" if it has none. */
void scopes__name(struct scopes *scopes, uint32_t index, struct string_pool *strings);
