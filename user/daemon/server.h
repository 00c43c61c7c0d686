/* The HTTP server: who may ask, and how much. Each connection has a thread, and one request. */
#pragma once

#include "daemon/address.h"
#include "daemon/routes.h"

struct server_options {
	union address address;
	const char *token; /* NULL if none is needed. */
};

struct server;

/* Both must outlive it. Logs where it listens, or a failure. */
int server__new(const struct server_options *options, struct routes *routes,
		struct server **server);
/* Close the routes' shared status first, to end the requests that wait. Accepts NULL. */
void server__free(struct server *server);

/* Cuts off the clients that take too long. Call it after each round; it does not wait. */
void server__drop_slow_clients(struct server *server);
