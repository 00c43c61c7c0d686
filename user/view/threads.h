/* Processes, threads and execs as a tree. */
#pragma once

#include "query/history.h"
#include "view/page.h"

void threads_print(const struct history *history, const struct query *query, struct page *page);
void threads_print_json(const struct history *history, const struct query *query, FILE *out);

typedef VECTOR(const char *) argument_list;

/* Appends a program's arguments, whose text `storage` then holds. */
void program_arguments(const struct profile_program *program, struct buffer *storage,
		       argument_list *arguments);
