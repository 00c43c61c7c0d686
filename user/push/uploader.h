/* Sends summed samples to one server, in pieces that it will take. */
#pragma once

#include "push/protocol.h"

struct uploader {
	const struct protocol *protocol;
	const char *url;
	struct http_client *client;
	uint64_t next_request; /* The caller waits until then. */

	/* Private. */
	size_t most_bytes; /* Falls if the server's limit proves lower than the usual, until: */
	uint64_t limit_expiry;
	bool is_taking;	   /* Until it is, it gets one request at a time. */
	unsigned failures; /* In a row, of the kind that is retried. */
	enum verdict warned_verdict;
	long warned_status; /* The same is not reported again until: */
	uint64_t next_warning;
};

/* One request. */
struct upload {
	struct batch batch; /* Its leading cells are sent. It has some. */
	uint64_t piece;	    /* Differs from that of any other cells of the query. */

	/* What came of it. */
	enum verdict verdict; /* A throttled request is one to retry. */
	size_t cells_done;    /* Accepted, or refused for good. */
	size_t bytes;	      /* As sent. */
};

/* As http_client__new. Free the uploader after a failure too. */
int uploader__init(struct uploader *uploader, const struct push_options *options,
		   enum push_protocol protocol, const atomic_uint_least64_t *deadline);
void uploader__free(struct uploader *uploader);

/*
 * Makes at once as many of the leading requests as the server may take, at least one, and returns
 * how many. `count` is at most PUSH_LANES. Logs trouble, but not every time.
 */
size_t uploader__send(struct uploader *uploader, struct upload *uploads, size_t count);
