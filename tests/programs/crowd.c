/* crowd COUNT: becomes that many sleeping processes, and then prints a line. */
#include <stdlib.h>

#include "witness/witness.h"

int main(int argc, char **argv)
{
	CHECK(argc == 2);
	for (long count = strtol(argv[1], NULL, 10); count > 1; count--) {
		const pid_t child = fork();

		CHECK(child >= 0);
		if (child == 0)
			return pause();
	}
	CHECK(write(STDOUT_FILENO, "\n", 1) == 1);
	return pause();
}
