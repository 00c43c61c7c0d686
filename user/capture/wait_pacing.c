#include "capture/wait_pacing.h"

#include "base/clock.h"

/* Waits this long are kept at any switch rate that the CPU's budget allows. */
#define LONGEST_SAMPLED_WAIT (100 * MILLISECOND)
/* Long waits are stored while they last, for a file that is read early or is never closed. */
#define REPORT_INTERVAL SECOND
#define LONG_WAIT (500 * MILLISECOND)

enum {
	RECORDS_PER_CPU_SECOND = 3000,
	PERIODS_PER_REPORTED_WAIT = 4,
};

static uint64_t least_threshold(const struct controls *controls)
{
	return MIN(MAX(controls->period_ns, MILLISECOND), LONGEST_SAMPLED_WAIT);
}

void wait_pacing__start(struct wait_pacing *pacing)
{
	struct controls *controls = pacing->pipeline->controls;

	pacing->reviewed_at = clock_now();
	pacing->next_report = pacing->reviewed_at + REPORT_INTERVAL;
	if (pacing->pipeline->options->off_cpu)
		controls->long_wait_ns = least_threshold(controls);
}

void wait_pacing__report(struct wait_pacing *pacing, bool all)
{
	struct pipeline *pipeline = pacing->pipeline;

	if (!pipeline->options->off_cpu)
		return;
	AUTO_CLOSE int iterator = bpf_side__open_wait_report(feed__bpf_side(pipeline->feed),
							     clock_now() - (all ? 0 : LONG_WAIT));
	char step[WAITS_PER_STEP];
	uint64_t reported = 0;

	for (ssize_t size; iterator >= 0 && (size = read(iterator, step, sizeof(step))) > 0;) {
		reported += size;
		pipeline__run_round(pipeline);
	}
	pacing->next_report = clock_now() + MAX(reported * PERIODS_PER_REPORTED_WAIT *
							pipeline->controls->period_ns,
						REPORT_INTERVAL);
}

/* Keeps the cost bounded by sampling longer waits when there are too many. */
void wait_pacing__review(struct wait_pacing *pacing, uint64_t now)
{
	struct pipeline *pipeline = pacing->pipeline;
	uint64_t *threshold = &pipeline->controls->long_wait_ns;
	const uint64_t records = pipeline->wait_records - pacing->records_then;
	const uint64_t allowed = (uint64_t)RECORDS_PER_CPU_SECOND * pacing->cpu_count *
				 ((now - pacing->reviewed_at) / MILLISECOND) / 1000;

	if (!pipeline->options->off_cpu)
		return;
	pacing->records_then = pipeline->wait_records;
	pacing->reviewed_at = now;
	if (records > allowed)
		*threshold =
			MIN(*threshold * (records / MAX(allowed, 1) + 1), LONGEST_SAMPLED_WAIT);
	else if (records < allowed / 3)
		*threshold = MAX(*threshold / 2, least_threshold(pipeline->controls));
	if (now >= pacing->next_report)
		wait_pacing__report(pacing, false);
}
