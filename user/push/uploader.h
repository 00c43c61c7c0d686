/* Sends summed samples to one server, a request at a time, in pieces that it will take. */
#pragma once

#include "push/protocol.h"

struct uploader {
	const struct protocol *protocol;
	const char *url;
	struct http_client *client;

	/* Private. */
	size_t most_bytes; /* Falls if the server's limit proves lower than the usual, until: */
	uint64_t limit_expiry;
	unsigned failures; /* In a row, of the kind that is retried. */
	enum verdict warned_verdict;
	long warned_status; /* The same is not reported again until: */
	uint64_t next_warning;
};

/* What came of a request. */
struct upload {
	enum verdict verdict; /* A throttled request is one to retry. */
	size_t cells_done;    /* Accepted, or refused for good. */
	size_t bytes;	      /* As sent. */
	uint64_t pause_ns;    /* Before the next request. */
};

/* As http_client__new. Free the uploader after a failure too. */
int uploader__init(struct uploader *uploader, const struct push_options *options,
		   enum push_protocol protocol, const atomic_uint_least64_t *deadline);
void uploader__free(struct uploader *uploader);

/*
 * Sends the leading cells of `batch`, which has some. `piece` counts the requests that have settled
 * earlier cells of the same query. Logs trouble, but not every time.
 */
struct upload uploader__send(struct uploader *uploader, const struct batch *batch, uint64_t piece);
