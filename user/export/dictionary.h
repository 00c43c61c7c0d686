/*
 * The tables that pprof and OTLP have in common, holding only what some stacks need. Each has a
 * blank entry 0, and text is an index among the strings, which are valid UTF-8.
 */
#pragma once

#include "base/string_pool.h"
#include "export/messages.h"
#include "query/query.h"

struct dictionary_mapping {
	uint32_t path;
	const char *build_id; /* The profile's. */
	uint64_t limit;	      /* Beyond its highest address. */
};

struct dictionary_function {
	uint32_t name, symbol, file;
};

struct dictionary_line {
	uint32_t function, line;
};

struct dictionary_location {
	uint32_t mapping;
	uint32_t first_line, line_count; /* Innermost first. */
	uint64_t address;
	const char *kind; /* "native", "kernel", or a language. */
};

struct dictionary_stack {
	size_t first, count; /* In `stack_locations`, leaf first. */
};

struct dictionary {
	VECTOR(struct dictionary_mapping) mappings;
	VECTOR(struct dictionary_function) functions;
	VECTOR(struct dictionary_location) locations;
	VECTOR(struct dictionary_stack) stacks;
	VECTOR(struct dictionary_line) lines; /* These two have no blank entry. */
	VECTOR(uint32_t) stack_locations;

	/* Private. */
	const struct query *query;
	struct string_pool strings;
	struct table mapping_ids, function_ids, location_ids, stack_ids;
	struct frame_list frames;
	struct buffer text;
};

void dictionary__init(struct dictionary *dictionary, const struct query *query);
void dictionary__free(struct dictionary *dictionary);

uint32_t dictionary__string(struct dictionary *dictionary, const char *text);
uint32_t dictionary__stack(struct dictionary *dictionary, uint32_t stack, unsigned activity);

/* The strings so far, as a repeated field holds them; valid as long as both arguments. */
char **dictionary__string_table(const struct dictionary *dictionary, struct messages *messages,
				size_t *count);
