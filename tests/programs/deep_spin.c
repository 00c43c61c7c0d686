/* deep_spin MILLISECONDS: computes beneath nearly 1 MiB of stack, whose pages fault when copied. */
#include <stdlib.h>

#include "witness/witness.h"

static OWN_FRAME char descend(int depth, double milliseconds)
{
	volatile char frame[60 << 10];

	frame[0] = 0;
	if (depth)
		descend(depth - 1, milliseconds);
	else
		witness_spin(milliseconds);
	return frame[0];
}

int main(int argc, char **argv)
{
	CHECK(argc == 2);
	return descend(15, atof(argv[1]));
}
