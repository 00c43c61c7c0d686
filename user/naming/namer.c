#include "naming/namer.h"

#include <malloc.h>
#include <semaphore.h>

#include "base/clock.h"
#include "base/table.h"
#include "base/thread.h"
#include "naming/name_scheduler.h"

enum {
	MOST_UNANSWERED = 1 << 20
};

struct callback {
	void (*function)(void *closure);
	void *closure;
};

/* What the other threads have asked for since the naming thread last looked. */
struct inbox {
	VECTOR(struct name_batch *) batches;
	struct table open_batches; /* By binary and writer; those since the last callback. */
	size_t location_count;
	VECTOR(struct callback) callbacks;
	bool drop_caches, stop;
};

struct namer {
	pthread_t thread;
	struct downloads *downloads;

	pthread_mutex_t lock;
	pthread_cond_t changed, answered;
	struct inbox inbox;
	uint64_t wake_time;
	bool is_answering; /* Batches that it has taken from the inbox. */
	uint64_t epoch;
	size_t taken_locations; /* Out of the inbox, and not yet answered. */

	/* The naming thread's own. */
	struct name_scheduler *scheduler;
	VECTOR(struct callback) callbacks;
	uint64_t called;
};

/* With the lock held. */
static void wake_by(struct namer *namer, uint64_t time)
{
	if (time >= namer->wake_time)
		return;
	namer->wake_time = time;
	pthread_cond_signal(&namer->changed);
}

static void wake_now(void *closure)
{
	struct namer *namer = closure;

	pthread_mutex_lock(&namer->lock);
	wake_by(namer, 0);
	pthread_mutex_unlock(&namer->lock);
}

static struct inbox await_inbox(struct namer *namer, uint64_t deadline)
{
	pthread_mutex_lock(&namer->lock);
	namer->taken_locations = name_scheduler__held_locations(namer->scheduler);
	namer->wake_time = MIN(namer->wake_time, deadline);
	while (clock_now() < namer->wake_time) {
		const struct timespec until = timespec_of(namer->wake_time);

		pthread_cond_clockwait(&namer->changed, &namer->lock, CLOCK_MONOTONIC, &until);
	}
	const struct inbox inbox = namer->inbox;

	namer->inbox = (struct inbox){ 0 };
	namer->wake_time = END_OF_TIME;
	namer->is_answering = inbox.batches.count;
	namer->taken_locations += inbox.location_count;
	pthread_mutex_unlock(&namer->lock);
	return inbox;
}

static void give_first_answers(struct namer *namer, const struct inbox *inbox)
{
	vector_for_each(batch, &inbox->batches)
		name_scheduler__accept(namer->scheduler, *batch);
	pthread_mutex_lock(&namer->lock);
	namer->is_answering = false;
	pthread_mutex_unlock(&namer->lock);
	pthread_cond_signal(&namer->answered);
}

static void run_callbacks(struct namer *namer)
{
	const uint64_t oldest = name_scheduler__oldest_epoch(namer->scheduler);
	size_t left = 0;

	vector_for_each(callback, &namer->callbacks) {
		if (namer->called < oldest) {
			callback->function(callback->closure);
			namer->called++;
		} else {
			namer->callbacks.items[left++] = *callback;
		}
	}
	namer->callbacks.count = left;
}

static void *serve(void *argument)
{
	struct namer *namer = argument;
	uint64_t deadline = END_OF_TIME;

	for (bool stop = false; !stop;) {
		struct inbox inbox = await_inbox(namer, deadline);

		stop = inbox.stop;
		give_first_answers(namer, &inbox);
		vector_for_each(callback, &inbox.callbacks)
			vector_push(&namer->callbacks, *callback);
		vector_free(&inbox.batches);
		vector_free(&inbox.callbacks);
		table__free(&inbox.open_batches);
		if (namer->downloads)
			downloads__show_progress(namer->downloads, namer->callbacks.count);
		deadline = name_scheduler__work(namer->scheduler,
						namer->called + namer->callbacks.count);
		if (inbox.drop_caches) {
			name_scheduler__drop_caches(namer->scheduler);
			malloc_trim(0);
		}
		run_callbacks(namer);
	}
	return NULL;
}

struct namer *namer__new(const char *const *debug_dirs)
{
	struct namer *namer = NEW(struct namer);

	pthread_mutex_init(&namer->lock, NULL);
	pthread_cond_init(&namer->changed, NULL);
	pthread_cond_init(&namer->answered, NULL);
	namer->wake_time = END_OF_TIME;
	namer->downloads = downloads__new(wake_now, namer);
	namer->scheduler = name_scheduler__new(debug_dirs, namer->downloads);
	namer->thread = thread_start("naming", serve, namer);
	return namer;
}

static void stop_serving(void *closure)
{
	struct namer *namer = closure;

	pthread_mutex_lock(&namer->lock);
	namer->inbox.stop = true;
	wake_by(namer, 0);
	pthread_mutex_unlock(&namer->lock);
}

void namer__free(struct namer *namer)
{
	if (!namer)
		return;
	namer__then(namer, stop_serving, namer);
	pthread_join(namer->thread, NULL);
	name_scheduler__free(namer->scheduler);
	downloads__free(namer->downloads);
	vector_free(&namer->callbacks);
	pthread_cond_destroy(&namer->changed);
	pthread_cond_destroy(&namer->answered);
	pthread_mutex_destroy(&namer->lock);
	free(namer);
}

static void add_to_inbox(struct namer *namer, const struct name_request *request)
{
	struct inbox *inbox = &namer->inbox;
	/* Another root may have debug files that this one lacks. */
	const uint64_t place = (uintptr_t)request->binary ^ (uintptr_t)request->origin.root << 16;
	struct name_batch *batch =
		table__get_pointer(&inbox->open_batches, place, (uintptr_t)request->writer);

	if (!batch || batch->binary != request->binary) {
		batch = name_batch__new(request, namer->epoch);
		table__put_pointer(&inbox->open_batches, place, (uintptr_t)request->writer, batch);
		vector_push(&inbox->batches, batch);
	}
	vector_push(&batch->locations,
		    (struct pending_location){ request->address, request->location });
	inbox->location_count++;
}

void namer__request(struct namer *namer, const struct name_request *request)
{
	pthread_mutex_lock(&namer->lock);
	const bool has_room =
		namer->taken_locations + namer->inbox.location_count < MOST_UNANSWERED;

	if (has_room)
		add_to_inbox(namer, request);
	pthread_mutex_unlock(&namer->lock);
	if (!has_room)
		profile_writer__add_note(
			request->writer,
			"Naming fell behind, so some frames have no names. Record with a lower -F, or read the profile with --debug-dir to name them.");
}

void namer__begin_work(struct namer *namer)
{
	pthread_mutex_lock(&namer->lock);
	if (namer->inbox.batches.count)
		wake_by(namer, 0);
	pthread_mutex_unlock(&namer->lock);
}

void namer__await_first_answers(struct namer *namer, uint64_t deadline)
{
	const struct timespec until = timespec_of(deadline);

	pthread_mutex_lock(&namer->lock);
	while ((namer->inbox.batches.count || namer->is_answering) &&
	       pthread_cond_clockwait(&namer->answered, &namer->lock, CLOCK_MONOTONIC, &until) == 0)
		continue;
	pthread_mutex_unlock(&namer->lock);
}

void namer__then(struct namer *namer, void (*callback)(void *closure), void *closure)
{
	pthread_mutex_lock(&namer->lock);
	vector_push(&namer->inbox.callbacks, (struct callback){ callback, closure });
	table__free(&namer->inbox.open_batches);
	namer->epoch++;
	wake_by(namer, 0);
	pthread_mutex_unlock(&namer->lock);
}

static void post(void *semaphore)
{
	sem_post(semaphore);
}

void namer__wait(struct namer *namer)
{
	sem_t answered;

	sem_init(&answered, 0, 0);
	namer__then(namer, post, &answered);
	while (sem_wait(&answered) != 0)
		;
	sem_destroy(&answered);
}

void namer__hurry(struct namer *namer)
{
	if (namer->downloads)
		downloads__cancel(namer->downloads);
}

void namer__drop_caches(struct namer *namer)
{
	pthread_mutex_lock(&namer->lock);
	namer->inbox.drop_caches = true;
	wake_by(namer, 0);
	pthread_mutex_unlock(&namer->lock);
}
