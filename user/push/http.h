/* POST requests to one server, through libcurl. Redirects are not followed. */
#pragma once

#include <stdatomic.h>

#include "base/buffer.h"
#include "push/options.h"

struct http_request {
	struct buffer query; /* Without its '?'. */
	const char *content_type;
	bool gzip_encoded; /* The body is declared as compressed for the transfer. */
	struct buffer body;
};

struct http_response {
	long status;		 /* 0 if there was no answer. */
	struct buffer body;	 /* Without an answer, the reason. */
	uint64_t retry_after_ns; /* 0 if the server did not say. */
};

struct http_exchange {
	struct http_request request;
	struct http_response response;
};

struct http_client;

/*
 * Requests go to `path` under the server's URL, unless that ends with it already. They are given
 * up once the clock passes `*deadline`, which another thread may change. Checks the URL and the
 * files, and logs a failure.
 */
int http_client__new(const struct push_options *options, const struct push_server *server,
		     const char *path, const atomic_uint_least64_t *deadline,
		     struct http_client **result);
/* Accepts NULL. */
void http_client__free(struct http_client *client);

/* Makes up to PUSH_LANES requests at once, and waits for all. The responses start zeroed. */
void http_client__post(struct http_client *client, struct http_exchange *exchanges, size_t count);

void http_request__free(struct http_request *request);
void http_response__free(struct http_response *response);
