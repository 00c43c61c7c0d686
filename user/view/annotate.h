/* What `annotate` prints. */
#pragma once

#include "query/annotation.h"
#include "view/page.h"

struct annotate_options {
	bool shows_instructions;
	bool shows_all; /* Otherwise a long listing has only what is near its samples. */
};

void annotate_print(const struct annotation *annotation, struct annotate_options options,
		    struct page *page);
void annotate_print_json(const struct annotation *annotation, bool with_instructions, FILE *out);
