/*
 * stall [MILLISECONDS]: a threaded server in small. Two workers each serve requests for that much
 * CPU time; halfway, one spends 200 ms on a single request, in rebuild_index.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "witness/witness.h"

enum {
	WORKERS = 2
};

static long requests = 1000;

static OWN_FRAME void parse_request(void)
{
	WITNESS();
	witness_spin(0.7);
}

static OWN_FRAME void write_reply(void)
{
	WITNESS();
	witness_spin(0.3);
}

static OWN_FRAME void rebuild_index(void)
{
	WITNESS();
	witness_spin(200);
}

static OWN_FRAME void *serve(void *number)
{
	char name[16];

	snprintf(name, sizeof(name), "worker-%d", *(int *)number);
	pthread_setname_np(pthread_self(), name);
	for (long request = 0; request < requests; request++) {
		parse_request();
		if (*(int *)number == 1 && request == requests / 2)
			rebuild_index();
		write_reply();
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[WORKERS];
	int numbers[WORKERS];

	if (argc > 1)
		requests = strtol(argv[1], NULL, 10);
	for (int i = 0; i < WORKERS; i++) {
		numbers[i] = i;
		pthread_create(&threads[i], NULL, serve, &numbers[i]);
	}
	for (int i = 0; i < WORKERS; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
