/*
 * interruptions MILLISECONDS FILE HZ: reads the clock in a loop, and writes the median length of
 * its interruptions to FILE, in ns. With HZ above 0 it sets a timer on itself that records nothing.
 */
#include <err.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/vector.h"

static int compare_lengths(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void start_timer(uint64_t hz)
{
	const struct perf_event_attr event = { .type = PERF_TYPE_SOFTWARE,
					       .size = sizeof(event),
					       .config = PERF_COUNT_SW_CPU_CLOCK,
					       .sample_period = SECOND / hz };

	if (syscall(SYS_perf_event_open, &event, 0, -1, -1, 0) < 0)
		err(EXIT_FAILURE, "perf_event_open");
}

int main(int argc, char **argv)
{
	VECTOR(uint64_t) gaps = { 0 };

	if (argc != 4)
		errx(EXIT_FAILURE, "usage: interruptions MILLISECONDS FILE HZ");
	if (atol(argv[3]))
		start_timer(atol(argv[3]));
	const uint64_t end = clock_now() + atol(argv[1]) * MILLISECOND;

	for (uint64_t before = clock_now(), now; (now = clock_now()) < end; before = now)
		if (now - before > MICROSECOND)
			vector_push(&gaps, now - before);
	vector_sort(&gaps, compare_lengths);
	FILE *out = fopen(argv[2], "w");

	if (!out || !gaps.count)
		errx(EXIT_FAILURE, "no result");
	fprintf(out, "%llu\n", (unsigned long long)gaps.items[gaps.count / 2]);
	vector_free(&gaps);
	return fclose(out) != 0;
}
