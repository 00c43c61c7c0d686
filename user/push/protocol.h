/* What differs between the kinds of server: their requests and retry rules. */
#pragma once

#include "push/http.h"

enum verdict {
	VERDICT_ACCEPTED,
	VERDICT_RETRY,
	VERDICT_THROTTLED, /* To be tried again too, but it may never fit the rate limit. */
	VERDICT_TOO_LARGE,
	VERDICT_REJECTED, /* Some or all of it; sending it again would not help. */
};

struct protocol {
	const char *name;
	const char *path;

	/* Fills in a zeroed request for one series, leaving its body to be gzipped. */
	void (*encode)(const struct batch *batch, struct http_request *request);
	/* Of a response that has a status. Appends the server's own words, if any, to `message`. */
	enum verdict (*judge)(const struct http_response *response, struct buffer *message);
};

extern const struct protocol pyroscope_protocol, otlp_protocol;

/*
 * Pyroscope speaks both protocols, and gives one status to failures that pass and to those that
 * last. Returns what its message says of a failure, or `by_status` for another server's words.
 */
enum verdict pyroscope_explain(const char *message, enum verdict by_status);

enum http_status {
	HTTP_FIRST_REDIRECT = 300,
	HTTP_UNAUTHORIZED = 401,
	HTTP_FORBIDDEN = 403,
	HTTP_REQUEST_TIMEOUT = 408,
	HTTP_TOO_LARGE = 413,
	HTTP_TOO_MANY_REQUESTS = 429,
	HTTP_FIRST_SERVER_ERROR = 500,
	HTTP_BAD_GATEWAY = 502,
	HTTP_UNAVAILABLE = 503,
	HTTP_GATEWAY_TIMEOUT = 504,
};
