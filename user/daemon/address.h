/* Where the HTTP server listens. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* "9090" and ":9090", both on loopback; "localhost:9090", "10.0.0.1:9090", "[::]:9090". */
bool address__parse(const char *text, union address *address);
bool address__is_loopback(const union address *address);
/* The caller frees it. */
char *address__format(const union address *address);
/* Gives a listening socket, and fills in the port if it was 0. Logs a failure. */
int address__listen(union address *address);

/* Whether a Host header names loopback, as that of a web page rebound to it by DNS does not. */
bool host_is_loopback(const char *host);
