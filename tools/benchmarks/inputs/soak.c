/* Computes for so many microseconds. Copies of it get other digits, and other build ids. */
#include <stdlib.h>
#include <time.h>

__attribute__((noinline)) void soak_00000(long microseconds)
{
	const clock_t end = clock() + microseconds;

	while (clock() < end)
		for (volatile int i = 0; i < 10000; i++)
			continue;
}

int main(int argc, char **argv)
{
	soak_00000(argc > 1 ? atol(argv[1]) : 0);
	return 0;
}
