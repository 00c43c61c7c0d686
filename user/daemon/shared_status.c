#include "daemon/shared_status.h"

#include "base/macros.h"

uint64_t shared_status__post(struct shared_status *shared, const struct daemon_status *status)
{
	pthread_mutex_lock(&shared->lock);
	if (status->archiver.complete_until != shared->status.archiver.complete_until)
		pthread_cond_broadcast(&shared->changed);
	shared->status = *status;
	const uint64_t wanted_until = shared->wanted_until;

	pthread_mutex_unlock(&shared->lock);
	return wanted_until;
}

struct daemon_status shared_status__read(struct shared_status *shared)
{
	pthread_mutex_lock(&shared->lock);
	const struct daemon_status status = shared->status;

	pthread_mutex_unlock(&shared->lock);
	return status;
}

void shared_status__close(struct shared_status *shared)
{
	pthread_mutex_lock(&shared->lock);
	shared->closed = true;
	pthread_cond_broadcast(&shared->changed);
	pthread_mutex_unlock(&shared->lock);
}

/* With the lock. False once the deadline has come or the daemon is ending. */
static bool await_change(struct shared_status *shared, uint64_t deadline)
{
	const struct timespec due = timespec_of(deadline);

	return !shared->closed &&
	       !pthread_cond_clockwait(&shared->changed, &shared->lock, CLOCK_MONOTONIC, &due);
}

bool shared_status__sleep_until(struct shared_status *shared, uint64_t time)
{
	pthread_mutex_lock(&shared->lock);
	while (await_change(shared, time))
		continue;
	const bool slept = !shared->closed;

	pthread_mutex_unlock(&shared->lock);
	return slept;
}

bool shared_status__await_files(struct shared_status *shared, uint64_t time, uint64_t deadline)
{
	pthread_mutex_lock(&shared->lock);
	shared->wanted_until = MAX(shared->wanted_until, time);
	while (shared->status.archiver.complete_until < time && await_change(shared, deadline))
		continue;
	const bool complete = shared->status.archiver.complete_until >= time;

	pthread_mutex_unlock(&shared->lock);
	return complete;
}
