/* How much some samples stand for, in their event's unit. */
#pragma once

#include "base/macros.h"
#include "profile/records.h"

/* What a thread was doing: an `enum wait_kind`, or running. */
enum {
	ACTIVITY_RUNNING = WAIT_KIND_COUNT,
	ACTIVITY_COUNT,
};

struct amount {
	uint64_t samples;
	uint64_t value;
	uint64_t runnable_ns; /* The part of it that was spent waiting for a CPU. */
	double variance;      /* Of `value`, from sampling alone. */
};

static inline void amount__add(struct amount *sum, struct amount more)
{
	sum->samples += more.samples;
	sum->value += more.value;
	sum->runnable_ns += more.runnable_ns;
	sum->variance += more.variance;
}

static inline struct amount amount_of(const struct profile_sample *sample)
{
	/* A wait's own length is exact to a microsecond, and a lone occurrence is certain. Whatever
	 * else a sample stands in for is an estimate. */
	const double least_variance = sample->off_cpu ? 1e6 : 0;
	const double exact = sample->off_cpu ? (double)sample->wait.ns : sample->value == 1;
	const bool is_runnable = sample->off_cpu && sample->wait.kind == WAIT_RUNNABLE;
	const double weight = (double)sample->value;

	if (sample->grain)
		return (struct amount){ 1, sample->value,
					.variance = weight * (MIN(weight, sample->grain) - 1) };
	return (struct amount){ 1, sample->value, is_runnable ? sample->value : 0,
				MAX(weight * (weight - exact), least_variance) };
}

static inline unsigned activity_of(const struct profile_sample *sample)
{
	return sample->off_cpu ? (unsigned)sample->wait.kind : ACTIVITY_RUNNING;
}
