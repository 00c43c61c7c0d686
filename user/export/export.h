/*
 * A query's samples in other tools' formats. Exporters keep no state, so any thread may call them
 * with a query of its own. They fail only if the samples cannot be read, which has been logged;
 * the caller learns of a failure to write from the stream.
 */
#pragma once

#include <stdio.h>

#include "naming/source_text.h"
#include "query/comparison.h"
#include "query/query.h"

int export_folded(struct query *query, FILE *out);
int export_svg(struct query *query, FILE *out);
int export_speedscope(struct query *query, FILE *out);
int export_firefox(struct query *query, FILE *out);
int export_perf_script(struct query *query, FILE *out);
/* Gzipped. */
int export_pprof(struct query *query, FILE *out);

/* These two keep events apart, and so also take MEASURE_EVERY. */
int export_html(struct query *query, FILE *out);
int export_otlp(struct query *query, FILE *out);
/* The same page, with the source around each line that it has. */
int export_html_with_source(struct query *query, struct source_texts *texts, FILE *out);

/* A differential flame graph, as a picture or as a page. `names` say what each side is. */
void export_diff_svg(const struct comparison *comparison, const char *const names[SIDE_COUNT],
		     FILE *out);
void export_diff_html(const struct comparison *comparison, const char *const names[SIDE_COUNT],
		      FILE *out);
