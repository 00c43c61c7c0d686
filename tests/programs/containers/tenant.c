/*
 * tenant MILLISECONDS: uses that much CPU time in the function that WORK names.
 * tenant idle: waits to be killed.
 */
#include <stdlib.h>
#include <string.h>

#include "witness/witness.h"

static OWN_FRAME void WORK(double milliseconds)
{
	const struct witness_window window = witness_window__open();

	while (!witness_window__lasted(&window, milliseconds))
		for (volatile int i = 0; i < 100000; i++)
			continue;
}

int main(int argc, char **argv)
{
	CHECK(argc == 2);
	if (strcmp(argv[1], "idle") == 0)
		pause();
	WORK(strtod(argv[1], NULL));
	return 0;
}
