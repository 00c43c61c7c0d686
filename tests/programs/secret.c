/* Works with a telltale all over its stack. The telltale is in no file: it is made at run time. */
#include "witness/witness.h"

int main(void)
{
	WITNESS();
	volatile char locals[8192];

	for (size_t i = 0; i < sizeof(locals); i++)
		locals[i] = "sdkkszkd,"[i % 9] + 1;
	witness_spin(200);
	return 0;
}
