/* A run of calls on one line: "main > parse > read". */
#pragma once

#include "query/functions.h"
#include "view/page.h"

struct chain_link {
	const char *name;
	bool is_own; /* The program's, rather than a library's or the kernel's. */
};

/* From the outermost function inwards. One that is too long loses others' links before its own. */
typedef VECTOR(struct chain_link) call_chain;

static inline struct chain_link chain_link_of(const struct function *function)
{
	return (struct chain_link){ function->name, !function->library && !function->kernel &&
							    !function__is_marker(function) };
}

/* Whether it is one of those that every stack begins with, which chains leave out. */
bool is_start_up(const struct function *function);

/* Fills the rest of the line. What does not fit is left out after the first `kept` names. */
void chain_add(call_chain *chain, size_t kept, struct page *page);

/*
 * The end of a stack that tells most: its user functions and its system call, or if it has neither
 * its kernel functions. What does not fit the line goes on up to `most_lines` - 1 more, and what
 * still does not is left out at the outer end. Ends the line.
 */
void chain_print_stack(struct functions *functions, uint32_t stack, size_t most_lines,
		       struct page *page);
