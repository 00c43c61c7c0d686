/* Where and how the daemon pushes. Strings are the caller's, and NULL when not given. */
#pragma once

#include "base/string_pool.h"
#include "export/batch.h"

enum push_protocol {
	PUSH_PYROSCOPE,
	PUSH_OTLP,
	PUSH_PROTOCOL_COUNT
};

/*
 * The requests that one server gets at once. Pyroscope answers only when it next writes to its
 * store, twice a second, so one at a time would not keep up with a host of many services.
 */
enum {
	PUSH_LANES = 8
};

/* The files are read again for each attempt, so a secret can be replaced while the daemon runs. */
struct push_server {
	const char *url;
	const char *credentials_path, *headers_path;
	bool with_threads;
};

struct push_options {
	struct push_server servers[PUSH_PROTOCOL_COUNT];
	const char *ca_path, *certificate_path;
	bool with_arguments, with_machinery;
	struct label_list labels;
	struct string_pool label_keys; /* What the keys of `labels` point into. */
};

/* Adds "KEY=VALUE", which must outlive the options. Logs a failure. */
int push_options__add_label(struct push_options *options, const char *text);
void push_options__free(struct push_options *options);
