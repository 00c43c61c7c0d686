/*
 * The viewer's page, and what is written into it: JSON, and named columns of numbers, which pack
 * far better than rows. viewer/model/profile.js is the other side.
 */
#pragma once

#include "base/json.h"
#include "base/string_pool.h"
#include "export/flame_tree.h"
#include "query/measure.h"

struct html_page {
	struct json json;		      /* An open object, to add members to. */
	VECTOR(struct html_column *) columns; /* Private. */
};

void html_page__init(struct html_page *page);
void html_page__free(struct html_page *page);

/* A new column, "GROUP.NAME", to add LEB128 numbers to. It lives as long as the page. */
struct buffer *html_page__column(struct html_page *page, const char *group, const char *name);

/* Where a stack is in a tree: the node at which it ends, and the one that has it as its self. */
struct stack_nodes {
	uint32_t leaf, self;
};

/* `tree` is finished, and `stacks` has `count` entries, by the page's numbers for stacks. */
void html_page__add_tree(struct html_page *page, const char *group, const struct call_tree *tree,
			 const struct stack_nodes *stacks, size_t count);

/* A label of a tree of calls, as a value of the open array. Most of its text goes in `strings`. */
void html_page__add_function(struct html_page *page, const struct flame_label *label,
			     const char *why_no_lines, struct string_pool *strings);
void html_page__add_strings(struct html_page *page, const char *key,
			    const struct string_pool *strings);
/* "title" and "unit". */
void html_page__add_unit(struct html_page *page, const char *title, enum unit unit);

/* Closes the JSON, so nothing can be added afterwards. */
void html_page__write(struct html_page *page, FILE *out);
