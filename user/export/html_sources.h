/* The source text in a page: only the neighbourhoods of the lines that its stacks have. */
#pragma once

#include "base/json.h"
#include "base/table.h"
#include "naming/source_text.h"

/* Set `texts`, which must outlive it, in a zeroed one to begin. */
struct html_sources {
	struct source_texts *texts;

	/* Private. */
	VECTOR(struct wanted_source) files;
	struct table numbers;
};

void html_sources__free(struct html_sources *sources);
/* `file` is a frame's, and so is the profile's own string. */
void html_sources__want(struct html_sources *sources, uint32_t module, const char *file,
			uint32_t line);
/* As "sources". */
void html_sources__add_json(const struct html_sources *sources, struct json *json);
