/* Processes, threads and execs as a tree. */
#pragma once

#include "query/process_tree.h"
#include "view/page.h"

void threads_print(const struct process_tree *tree, const struct query *query, struct page *page);
void threads_print_json(const struct process_tree *tree, const struct query *query, FILE *out);

typedef VECTOR(const char *) argument_list;

/* Appends a program's arguments, whose text `storage` then holds. */
void program_arguments(const struct profile_program *program, struct buffer *storage,
		       argument_list *arguments);
