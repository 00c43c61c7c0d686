/*
 * One function's samples by source line and by instruction. Code that was inlined into it counts as
 * its own, and has lines beneath the line that calls it.
 */
#pragma once

#include "base/string_pool.h"
#include "naming/module_code.h"
#include "naming/source_text.h"
#include "query/advice.h"

struct annotated_line {
	const char *function, *file; /* The file is "" where there is no line information. */
	uint32_t line;
	uint32_t module;
	uint32_t caller; /* The number of the line that it was inlined at; 0 in the function itself.
			  */
	uint32_t depth;	 /* Of that nesting. */
	struct amount self, total;
	/* The value of the samples for which it is the innermost of all the lines. Unlike totals,
	 * these add up to the function's, also under recursion. */
	uint64_t heat;
	const void *last_cell; /* Private. */
};

/* A place in the code that samples were in, or passed through. */
struct annotated_site {
	uint32_t module;
	uint32_t line; /* The number of its innermost one. */
	uint64_t address;
	bool is_inlined; /* The function was, there. */
	struct amount self, total;
	uint64_t heat;
	const void *last_cell; /* Private. */
};

struct annotated_instruction {
	uint32_t module, line;
	uint64_t address;
	const char *text; /* NULL if the code could not be had; the address is then a site's. */
	uint64_t target;  /* As in struct instruction. */
	const char *destination; /* "parse" or "parse+0x1c"; NULL if there is none, or no name. */
	bool is_jumped_to;
	bool follows;	  /* The previous one in the list ends where it begins. */
	bool is_run_into; /* And may go on to it. */
	struct amount self, total;
	uint64_t heat;
};

struct annotation_options {
	const char *function; /* As it was typed; NULL for the hottest outside the kernel. */
	const char *const *debug_dirs, *const *source_dirs; /* As in struct code_search. */
	bool wants_instructions;
};

struct annotation {
	struct query *query;
	const char *function;
	struct amount self, total;	     /* Of the function. */
	struct amount whole;		     /* Of the query. */
	VECTOR(struct annotated_line) lines; /* By number. Entry 0 is none. */
	VECTOR(uint32_t) order; /* Numbers by file and line, each followed by those beneath it. */
	VECTOR(struct annotated_site) sites; /* By module and address. */
	/* Likewise. Without `wants_instructions`, only those that were at hand. */
	VECTOR(struct annotated_instruction) instructions;
	struct advice notes; /* What is missing or has changed. */
	struct source_texts *sources;

	/* Private. */
	struct table line_numbers;
	struct string_pool strings;
};

/* Logs a failure. Free it either way. */
int annotation__build(struct annotation *annotation, struct query *query,
		      const struct annotation_options *options);
void annotation__free(struct annotation *annotation);

/* The file that a line is in; never NULL. */
static inline const struct source_text *annotation__source(const struct annotation *annotation,
							   const struct annotated_line *line)
{
	return source_texts__find(annotation->sources, line->module, line->file);
}

/* Whether samples come by interrupt, and so land after the instruction that they are due to. */
bool annotation__has_skid(const struct annotation *annotation);

/* For annotation_code.c. */

/* The number of the line with that caller, function, file and line. It is added if it is new. */
uint32_t annotation__line(struct annotation *annotation, struct annotated_line place);
/* Takes the sentence, and drops a repeat. */
void annotation__note(struct annotation *annotation, char *sentence);
void annotation__add_instructions(struct annotation *annotation,
				  const struct annotation_options *options);
