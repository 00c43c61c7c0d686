/* How much time some samples stand for, and which samples count. */
#pragma once

#include "base/macros.h"
#include "profile/records.h"

/* CPU time and waiting are joined only when MEASURE_WALL is asked for. */
enum measure {
	MEASURE_CPU,
	MEASURE_OFF_CPU,
	MEASURE_WALL,
};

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
	/* A wait's own length is exact to a microsecond; what it stands in for is an estimate. */
	const double least_variance = 1e6;
	const double exact = sample->off_cpu ? (double)sample->wait.ns : 0;
	const bool is_runnable = sample->off_cpu && sample->wait.kind == WAIT_RUNNABLE;
	const double weight = (double)sample->value;

	return (struct amount){ 1, sample->value, is_runnable ? sample->value : 0,
				MAX(weight * (weight - exact), least_variance) };
}

static inline unsigned activity_of(const struct profile_sample *sample)
{
	return sample->off_cpu ? (unsigned)sample->wait.kind : ACTIVITY_RUNNING;
}
