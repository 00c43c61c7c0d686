/* What all threads of a Firefox profile share: stacks, their parts, and categories. */
#pragma once

#include "base/json.h"
#include "query/query.h"

enum firefox_category {
	FIREFOX_OTHER,
	FIREFOX_USER,
	FIREFOX_KERNEL,
	FIREFOX_GENERATED,
	FIREFOX_WAITING,
	FIREFOX_LANGUAGE,
};

struct firefox_tables;

/* `query` must outlive them. */
struct firefox_tables *firefox_tables__new(const struct query *query);
void firefox_tables__free(struct firefox_tables *tables);

/* These two give an index in the stack table and in the string array, and add to it on need. */
uint32_t firefox_tables__stack(struct firefox_tables *tables, const struct profile_sample *sample);
uint32_t firefox_tables__string(struct firefox_tables *tables, const char *text);

/* Adds the member "shared". */
void firefox_tables__add_shared(struct firefox_tables *tables, struct json *json);
/* Adds the member "categories". */
void firefox_add_categories(struct json *json);
/* Adds a column whose every row is the JSON text `value`. */
void firefox_add_constant(struct json *json, const char *key, const char *value, size_t length);
