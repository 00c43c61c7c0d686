/*
 * Starts what each line of its input asks for, under the name that follows the first word:
 * "busy NAME" works for good, "brief NAME" for 100 ms, "idle NAME" never, and "child NAME" is an
 * idle process. It exits at the end of the input.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "witness/witness.h"

static OWN_FRAME void grind(void)
{
	WITNESS();
	witness_spin(2);
}

static OWN_FRAME void run_shift(void)
{
	grind();
	usleep(4000);
}

static void *obey(void *order)
{
	const char *line = order;

	prctl(PR_SET_NAME, strchr(line, ' ') + 1);
	if (strncmp(line, "brief ", 6) == 0) {
		witness_spin(100);
		return NULL;
	}
	for (;;)
		if (strncmp(line, "busy ", 5) == 0)
			run_shift();
		else
			pause();
}

int main(void)
{
	for (char *line; scanf(" %m[^\n]", &line) == 1;) {
		pthread_t thread;

		if (strncmp(line, "child ", 6) != 0)
			pthread_create(&thread, NULL, obey, line);
		else if (fork() == 0)
			obey(line);
	}
	return 0;
}
