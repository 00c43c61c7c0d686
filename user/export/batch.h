/*
 * Summed samples on their way into pprof or OTLP messages. Servers file them by service, so they
 * are put in that order, and any run of them can be a message of its own.
 */
#pragma once

#include "base/buffer.h"
#include "query/tally.h"

struct label {
	const char *key, *value;
};

/* Under either protocol's key, so that one label serves both. */
static inline bool label_is_service(const struct label *label)
{
	return strcmp(label->key, "service_name") == 0 || strcmp(label->key, "service.name") == 0;
}

struct label_list {
	struct label *items;
	size_t count, capacity;
};

/* Adds a label, unless its value is empty or its key is there already. */
void label_list__offer(struct label_list *labels, const char *key, const char *value);

/* Appends valid UTF-8, cut to what Pyroscope allows a label: it refuses a whole profile for one. */
void label_add_value(struct buffer *out, const char *value);

/* A container, or outside containers a systemd service or else a program. */
struct service {
	const char *name;
	const struct profile_cgroup *container; /* The blank one outside containers. */
};

struct batch {
	const struct query *query;
	const struct tally_cell *cells;
	size_t count;
	struct label_list labels; /* The user's, which prevail over those that bpfthr derives. */
	bool with_arguments;
	bool is_for_server;
	bool with_threads; /* Their ids and names, of which a server may make a series each. */
	uint64_t delay_ns; /* The message is dated this long after the query's start. */
};

/* Sums the query's samples, by service and then by event, with the waits last. The same samples
 * always give the same order. Free the tally after a failure too. */
int batch_tally(struct query *query, struct tally *tally);

/* Of the first cell. */
struct service batch__service(const struct batch *batch);
/* What a measure's values are called. Pyroscope refuses a "-" there, and splits a type at ":", so a
 * server gets underscores. The caller frees the result. */
char *batch__type_name(const struct batch *batch, const struct measure *measure);
/* The leading cells that have one service, or with `one_event` also one event. */
struct batch batch__first_part(const struct batch *batch, bool one_event);

static inline uint64_t batch__unix_ns(const struct batch *batch)
{
	return query__start_unix_ns(batch->query) + batch->delay_ns;
}

static inline void batch__skip(struct batch *batch, size_t count)
{
	batch->cells += count;
	batch->count -= count;
}
