#include "daemon/bulletin.h"

#include "base/macros.h"

uint64_t bulletin__post(struct bulletin *bulletin, const struct daemon_status *status)
{
	pthread_mutex_lock(&bulletin->lock);
	if (status->keeper.complete_until != bulletin->status.keeper.complete_until)
		pthread_cond_broadcast(&bulletin->changed);
	bulletin->status = *status;
	const uint64_t wanted_until = bulletin->wanted_until;

	pthread_mutex_unlock(&bulletin->lock);
	return wanted_until;
}

struct daemon_status bulletin__read(struct bulletin *bulletin)
{
	pthread_mutex_lock(&bulletin->lock);
	const struct daemon_status status = bulletin->status;

	pthread_mutex_unlock(&bulletin->lock);
	return status;
}

void bulletin__close(struct bulletin *bulletin)
{
	pthread_mutex_lock(&bulletin->lock);
	bulletin->closed = true;
	pthread_cond_broadcast(&bulletin->changed);
	pthread_mutex_unlock(&bulletin->lock);
}

/* With the lock. False once the deadline has come or the bulletin is closed. */
static bool await_change(struct bulletin *bulletin, uint64_t deadline)
{
	const struct timespec due = timespec_of(deadline);

	return !bulletin->closed &&
	       !pthread_cond_clockwait(&bulletin->changed, &bulletin->lock, CLOCK_MONOTONIC, &due);
}

bool bulletin__sleep_until(struct bulletin *bulletin, uint64_t time)
{
	pthread_mutex_lock(&bulletin->lock);
	while (await_change(bulletin, time))
		continue;
	const bool slept = !bulletin->closed;

	pthread_mutex_unlock(&bulletin->lock);
	return slept;
}

bool bulletin__await_files(struct bulletin *bulletin, uint64_t time, uint64_t deadline)
{
	pthread_mutex_lock(&bulletin->lock);
	bulletin->wanted_until = MAX(bulletin->wanted_until, time);
	while (bulletin->status.keeper.complete_until < time && await_change(bulletin, deadline))
		continue;
	const bool complete = bulletin->status.keeper.complete_until >= time;

	pthread_mutex_unlock(&bulletin->lock);
	return complete;
}
