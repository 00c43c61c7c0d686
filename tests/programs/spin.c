/* spin [MILLISECONDS [--attach]]: uses that much CPU time in main > outer > inner. */
#include <stdlib.h>

#include "witness/witness.h"

static OWN_FRAME void inner(double milliseconds)
{
	WITNESS();
	witness_spin(milliseconds);
}

static OWN_FRAME void outer(double milliseconds)
{
	WITNESS();
	inner(milliseconds);
}

int main(int argc, char **argv)
{
	WITNESS();
	if (argc > 2)
		witness_await_recorder(getpid());
	outer(argc > 1 ? strtod(argv[1], NULL) : 200);
	return 0;
}
