/* layers [MILLISECONDS]: spins in `innermost`, inlined in `middle`, inlined in the static `outer`.
 */
#include <stdlib.h>
#include <time.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))

static volatile unsigned long sink;

ALWAYS_INLINE void innermost(void)
{
	for (unsigned long i = 0; i < 1000000; i++)
		sink += i;
}

ALWAYS_INLINE void middle(void)
{
	innermost();
	sink++;
}

static __attribute__((noinline)) void outer(void)
{
	middle();
	sink++;
}

int main(int count, char **arguments)
{
	const long milliseconds = count > 1 ? strtol(arguments[1], NULL, 10) : 0;

	while (clock() < milliseconds * (CLOCKS_PER_SEC / 1000))
		outer();
	return 0;
}
