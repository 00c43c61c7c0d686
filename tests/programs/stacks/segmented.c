/* Built with -fsplit-stack, it spins at the end of a chain of segments. */
#include "witness/witness.h"

static OWN_FRAME void spin(void)
{
	for (volatile long i = 0; i >= 0; i++)
		;
}

static OWN_FRAME void descend(int levels)
{
	volatile char locals[1000];

	locals[0] = 0;
	levels ? descend(levels - 1) : spin();
	locals[0]++;
}

int main(void)
{
	descend(60);
	return 0;
}
