/* Interned strings, numbered from 1 in the order of their arrival. A zeroed pool is empty. */
#pragma once

#include <stdint.h>

#include "base/table.h"
#include "base/vector.h"

struct string_pool {
	struct table ids;
	VECTOR(char *) strings;
};

/* The empty string and NULL are 0. */
uint32_t string_pool__intern(struct string_pool *pool, const char *text);
/* `text` needs no terminator, and ends early at one. */
uint32_t string_pool__intern_n(struct string_pool *pool, const char *text, size_t length);
/* Valid until the pool is freed. */
const char *string_pool__get(const struct string_pool *pool, uint32_t id);
/* A copy of bytes that may hold NULs, with one more after them. Equal ones share it. */
const char *string_pool__keep_bytes(struct string_pool *pool, const void *bytes, size_t size);
void string_pool__free(struct string_pool *pool);

/* The pool's own copy: equal strings give equal pointers. */
static inline const char *string_pool__keep(struct string_pool *pool, const char *text)
{
	return string_pool__get(pool, string_pool__intern(pool, text));
}
