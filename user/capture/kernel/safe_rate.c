#include "capture/kernel/safe_rate.h"

#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "bpf/records.h"
#include "capture/kernel/requirements.h"

enum {
	/* No machine is starved by this many interrupts a second, so that takes no trial. */
	HARMLESS_RATE = 1000,
	TRIAL_INTERRUPTS = 16,
	/* The longest pauses may be for other tasks, so the trial goes by the one at this rank. */
	TYPICAL_RANK = 12,
};

static void keep_if_long(uint64_t *longest, uint64_t pause)
{
	for (size_t i = 0; pause > longest[TYPICAL_RANK - 1] && i < TYPICAL_RANK; i++) {
		const uint64_t shorter = MIN(pause, longest[i]);

		longest[i] = MAX(pause, longest[i]);
		pause = shorter;
	}
}

/* By the pauses that a timer causes in a loop. Under a hypervisor most of that time passes before
 * and after the BPF program, which therefore cannot measure it. 0 if no timer can be opened. */
static uint64_t interrupt_ns(void)
{
	struct perf_event_attr attributes = { .size = sizeof(attributes),
					      .type = PERF_TYPE_SOFTWARE,
					      .config = PERF_COUNT_SW_CPU_CLOCK,
					      .sample_period = SECOND / HARMLESS_RATE };
	AUTO_CLOSE int timer =
		(int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	uint64_t longest[TYPICAL_RANK] = { 0 }, ran = 0;

	for (uint64_t before = clock_now();
	     timer >= 0 && ran < TRIAL_INTERRUPTS * attributes.sample_period;) {
		const uint64_t now = clock_now();

		keep_if_long(longest, now - before);
		ran += MIN(now - before, attributes.sample_period);
		before = now;
	}
	return longest[TYPICAL_RANK - 1];
}

uint32_t safe_rate(uint32_t rate_hz, uint32_t events)
{
	/* At its limit the kernel stops and restarts timers, which has hung some versions. */
	const long limit = kernel_setting("perf_event_max_sample_rate", 2L * rate_hz);
	const uint32_t unthrottled = MIN(rate_hz, MAX(limit / 2, 1));
	const uint64_t cost = (uint64_t)unthrottled * events > HARMLESS_RATE ? interrupt_ns() : 0;
	const uint64_t affordable =
		cost ? MAX(SECOND / CPU_SHARE_DIVISOR / cost, HARMLESS_RATE) / events : rate_hz;

	if (affordable < unthrottled) {
		log_warning(
			"sampling at %u Hz, not %u: one interrupt takes %.0f microseconds here, and interrupts may have only a quarter of a CPU.",
			(uint32_t)affordable, rate_hz, (double)cost / MICROSECOND);
		return affordable;
	}
	if (unthrottled < rate_hz)
		log_warning(
			"sampling at %u Hz, not %u, to stay well below kernel.perf_event_max_sample_rate, which is %ld.",
			unthrottled, rate_hz, limit);
	return unthrottled;
}
