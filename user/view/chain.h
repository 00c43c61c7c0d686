/* A run of calls on one line: "main > parse > read". */
#pragma once

#include "query/functions.h"
#include "view/page.h"

/* From the outermost function inwards. */
typedef VECTOR(const char *) call_chain;

/* Whether it is one of those that every stack begins with, which chains leave out. */
bool is_start_up(const struct function *function);

/* Fills the rest of the line. What does not fit is left out after the first `kept` names. */
void chain_add(const call_chain *chain, size_t kept, struct page *page);

/*
 * The end of a stack that tells most: its user functions and its system call, or if it has neither
 * its kernel functions. What does not fit the line goes on up to `most_lines` - 1 more, and what
 * still does not is left out at the outer end. Ends the line.
 */
void chain_print_stack(struct functions *functions, uint32_t stack, size_t most_lines,
		       struct page *page);
