/* The formats of `bpfthr export`. */
#pragma once

#include "export/export.h"

#define EXPORT_FORMAT_NAMES "folded|pprof|speedscope|firefox|perf-script|svg|html|otlp"

struct export_format {
	const char *name;
	const char *extensions[5]; /* Ends with NULL. */
	int (*write)(struct query *query, FILE *out);
	bool binary;
	bool keeps_events_apart;
};

/* Each gives NULL if there is none. */
const struct export_format *export_format__named(const char *name);
const struct export_format *export_format__of_path(const char *path);
