/* Sends summed samples to one server, a request at a time, in pieces that it will take. */
#pragma once

#include "push/protocol.h"

struct courier {
	const struct protocol *protocol;
	const char *url;
	struct http_client *client;

	/* Private. */
	size_t most_bytes;  /* Falls if the server's limit proves lower than the protocol's. */
	unsigned failures;  /* In a row, of the kind that is retried. */
	long warned_status; /* The same is not reported again until: */
	uint64_t next_warning;
};

/* What came of a request. */
struct receipt {
	enum verdict verdict;
	size_t cells_done; /* Accepted, or refused for good. */
	size_t bytes;	   /* As sent. */
	uint64_t pause_ns; /* Before the next request. */
};

/* As http_client__new. Free the courier after a failure too. */
int courier__init(struct courier *courier, const struct push_options *options,
		  enum push_protocol protocol, const atomic_uint_least64_t *deadline);
void courier__free(struct courier *courier);

/* Sends the leading cells of `batch`, which has some. Logs trouble, but not every time. */
struct receipt courier__send(struct courier *courier, const struct batch *batch);
