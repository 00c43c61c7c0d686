/* ring_sizes CPUS HZ: prints the bytes of all the kernel's buffers that a recorder would ask for.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "capture/kernel/buffer_sizes.h"

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(EXIT_FAILURE, "usage: ring_sizes CPUS HZ");
	const uint32_t cpus = strtoul(argv[1], NULL, 10);
	const struct buffer_sizes sizes = buffer_sizes__choose(
		&(struct recorder_options){ .rate_hz = strtoul(argv[2], NULL, 10) }, cpus);

	printf("%zu\n", sizes.sample_ring_count * sizes.sample_ring + sizes.event_ring +
				cpus * sizes.side_band);
	return 0;
}
