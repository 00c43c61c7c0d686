/* throng COUNT: starts so many threads that only wait, and then one more that computes. */
#include <pthread.h>
#include <stdlib.h>

#include "witness/witness.h"

static void *idle(void *unused)
{
	pause();
	return unused;
}

static OWN_FRAME void *latecomer(void *unused)
{
	WITNESS();
	witness_spin(300);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	CHECK(argc == 2);
	for (int left = atoi(argv[1]); left > 0; left--)
		CHECK(pthread_create(&thread, NULL, idle, NULL) == 0);
	CHECK(pthread_create(&thread, NULL, latecomer, NULL) == 0);
	return pthread_join(thread, NULL);
}
