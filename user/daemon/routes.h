/* What the HTTP server answers. Requests come on several threads at once, and may take minutes. */
#pragma once

#include "daemon/reply.h"
#include "daemon/request.h"
#include "daemon/shared_status.h"

struct routes {
	const char *folder;
	struct shared_status *shared;
	struct pusher *pusher;
	pthread_mutex_t rendering; /* One query runs at a time. */
};

struct route {
	const char *path;
	bool is_public;	    /* It needs no token. */
	bool gives_profile; /* It takes parameters, and only a few may be under way. */
	/* Gets the client's socket only to notice that it has gone. The thread serves no other. */
	struct reply (*answer)(struct routes *routes, struct request *request, int client);
};

/* NULL if there is none. */
const struct route *route_for(const char *path);
