/* hot_line [ROUNDS]: nearly all of its time goes to one division, which is inlined in `work`. */
#include <stdlib.h>

static volatile unsigned long divisor = 3;

static inline __attribute__((always_inline)) unsigned long scale(unsigned long value)
{
	return (value | 1UL << 63) / divisor; /* The division. */
}

static __attribute__((noinline)) unsigned long check(unsigned long value)
{
	return value + strtoul("12345", NULL, 10);
}

static __attribute__((noinline)) unsigned long work(unsigned long rounds)
{
	unsigned long sum = 1;

	for (unsigned long i = 0; i < rounds; i++) {
		sum = scale(sum); /* The inlined call. */
		if (i % 64 == 0)
			sum = check(sum); /* The real call. */
	}
	return sum;
}

int main(int count, char **arguments)
{
	return !work(count > 1 ? strtoul(arguments[1], NULL, 10) : 0);
}
