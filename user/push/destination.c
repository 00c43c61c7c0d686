#include "push/destination.h"

#include <errno.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "push/backlog.h"
#include "push/uploader.h"

#define SHORTAGE_PAUSE (30 * SECOND)

struct destination {
	const struct push_options *options;
	const struct push_server *server;
	atomic_uint_least64_t deadline; /* END_OF_TIME until it is told to stop. */
	pthread_t thread;
	bool started;

	struct uploader uploader; /* The thread's own. */

	pthread_mutex_t lock; /* Over the backlog. Only the thread removes the file being sent. */
	pthread_cond_t changed;
	struct backlog backlog;
	bool cannot_mark; /* As of the latest file. */

	/* Never held while waiting for the disk, as `lock` is, so that /metrics always answers. */
	pthread_mutex_t counters_lock;
	struct push_counters counters;
};

enum outcome {
	OUTCOME_DONE,
	OUTCOME_EMPTY,
	OUTCOME_LATER,
	OUTCOME_UNREADABLE,
};

static void count(struct destination *destination, uint64_t *counter, uint64_t more)
{
	pthread_mutex_lock(&destination->counters_lock);
	*counter += more;
	pthread_mutex_unlock(&destination->counters_lock);
}

/* With the lock held, after a change to the backlog. */
static void count_waiting(struct destination *destination)
{
	const size_t waiting = backlog__closed_count(&destination->backlog);

	pthread_mutex_lock(&destination->counters_lock);
	destination->counters.waiting_files = waiting;
	pthread_mutex_unlock(&destination->counters_lock);
}

/* With the lock held. */
static void drop_deleted(struct destination *destination, enum backlog_search search)
{
	const size_t deleted = backlog__remove_deleted(&destination->backlog, search);

	if (deleted)
		log_warning(
			"%zu %s deleted before %s had all of %s. To outlast an outage, raise --max-size or --max-age.",
			deleted, deleted == 1 ? "file was" : "files were",
			destination->uploader.url, deleted == 1 ? "it" : "them");
	count(destination, &destination->counters.dropped_files, deleted);
	count_waiting(destination);
}

/* With the lock held. Waits for the next request's time; false if that is after the deadline. */
static bool await_turn(struct destination *destination)
{
	const uint64_t turn = destination->uploader.next_request;
	const struct timespec until = timespec_of(turn);

	while (clock_now() < turn && turn < destination->deadline)
		pthread_cond_clockwait(&destination->changed, &destination->lock, CLOCK_MONOTONIC,
				       &until);
	return MAX(clock_now(), turn) < destination->deadline;
}

/* False if the rest of the file must wait, as it does through an outage. */
static bool goes_on(struct destination *destination)
{
	pthread_mutex_lock(&destination->lock);
	const bool in_time = !destination->uploader.failures && await_turn(destination);

	pthread_mutex_unlock(&destination->lock);
	return in_time;
}

static void settle(struct destination *destination, struct unsent_file *file, struct lanes *lanes,
		   const struct upload *upload)
{
	const bool accepted = upload->verdict == VERDICT_ACCEPTED;
	uint64_t rejected = 0;

	for (size_t i = 0; !accepted && i < upload->cells_done; i++)
		rejected += upload->batch.cells[i].amount.samples;
	file->rejected_samples += rejected;
	if (upload->cells_done) {
		lanes__advance(lanes, upload);
		backlog__save_progress(&destination->backlog, file);
	}
	pthread_mutex_lock(&destination->counters_lock);
	destination->counters.requests++;
	destination->counters.failed_requests += !accepted;
	destination->counters.sent_bytes += accepted ? upload->bytes : 0;
	destination->counters.rejected_samples += rejected;
	pthread_mutex_unlock(&destination->counters_lock);
}

static enum outcome send_tally(struct destination *destination, struct unsent_file *file,
			       const struct query *query, const struct tally *tally)
{
	const struct batch all = {
		.query = query,
		.cells = tally->cells.items,
		.count = tally->cells.count,
		.labels = destination->options->labels,
		.is_for_server = true,
		.with_arguments = destination->options->with_arguments,
		.with_threads = destination->server->with_threads,
	};
	struct upload uploads[PUSH_LANES];
	struct lanes lanes = lanes__cut(all, file->lanes);

	for (size_t listed, made = 0; (listed = lanes__list_uploads(&lanes, uploads));) {
		if (made && !goes_on(destination))
			return OUTCOME_LATER;
		made = uploader__send(&destination->uploader, uploads, listed);
		for (size_t i = 0; i < made; i++)
			settle(destination, file, &lanes, &uploads[i]);
	}
	return all.count ? OUTCOME_DONE : OUTCOME_EMPTY;
}

/* A lack of descriptors or memory is no fault of the file's. */
static enum outcome after_failed_load(struct destination *destination, int error)
{
	if (error != -EMFILE && error != -ENFILE && error != -ENOMEM)
		return OUTCOME_UNREADABLE;
	destination->uploader.next_request = clock_now() + SHORTAGE_PAUSE;
	return OUTCOME_LATER;
}

/* The file is loaded for each attempt, so an outage holds neither memory nor deleted files. */
static enum outcome send_file(struct destination *destination, struct unsent_file *file)
{
	AUTO_FREE char *path = string_format("%s/%s", destination->backlog.directory, file->name);
	const struct query_options every_event = {
		.measure = MEASURE_EVERY,
		.folding.keeps_machinery = destination->options->with_machinery,
	};
	struct profile *profile = NULL;
	struct query *query = NULL;
	AUTO(tally__free) struct tally tally = { 0 };
	const uint64_t rejected_before = file->rejected_samples;
	const int error = profile__load(path, (struct profile_period){ 0 }, &profile)
				  ?: query__new(profile, &every_event, &query) ?: batch_tally(query, &tally);
	const enum outcome outcome = error ? after_failed_load(destination, error)
					   : send_tally(destination, file, query, &tally);

	if (file->rejected_samples > rejected_before)
		log_warning("%s refused %" PRIu64 " of the %" PRIu64 " samples in %s.",
			    destination->uploader.url, file->rejected_samples - rejected_before,
			    tally.total.samples, path);
	if (outcome == OUTCOME_UNREADABLE)
		log_warning("%s cannot be read, so %s will not get it.", path,
			    destination->uploader.url);
	/* Loading it has logged that. */
	if (!error && outcome != OUTCOME_LATER && !profile->finished)
		count(destination, &destination->counters.incomplete_files, 1);
	query__free(query);
	profile__free(profile);
	return outcome;
}

/* With the lock held. NULL once the thread should end. */
static struct unsent_file *await_file(struct destination *destination)
{
	while (await_turn(destination)) {
		drop_deleted(destination, BACKLOG_OLDEST);
		struct unsent_file *file = backlog__next(&destination->backlog);

		if (file || destination->deadline != END_OF_TIME)
			return file;
		pthread_cond_wait(&destination->changed, &destination->lock);
	}
	return NULL;
}

static uint64_t *counter_for(struct push_counters *counters, enum outcome outcome,
			     const struct unsent_file *file)
{
	if (outcome == OUTCOME_UNREADABLE)
		return &counters->dropped_files;
	return file->rejected_samples ? &counters->rejected_files : &counters->sent_files;
}

static void *run(void *closure)
{
	struct destination *destination = closure;
	struct push_counters *counters = &destination->counters;

	pthread_mutex_lock(&destination->lock);
	for (struct unsent_file *file; (file = await_file(destination));) {
		file->being_sent = true;
		pthread_mutex_unlock(&destination->lock);
		const enum outcome outcome = send_file(destination, file);

		pthread_mutex_lock(&destination->lock);
		file->being_sent = false;
		if (outcome == OUTCOME_LATER && destination->deadline != END_OF_TIME)
			break;
		if (outcome == OUTCOME_LATER)
			continue;
		if (outcome != OUTCOME_EMPTY)
			count(destination, counter_for(counters, outcome, file), 1);
		backlog__remove(&destination->backlog, file);
		count_waiting(destination);
	}
	/* What is left is announced as the next start's work. */
	drop_deleted(destination, BACKLOG_ALL);
	pthread_mutex_unlock(&destination->lock);
	return NULL;
}

int destination__new(const struct push_options *options, enum push_protocol protocol,
		     const char *directory, struct destination **result)
{
	struct destination *destination = NEW(struct destination);

	destination->options = options;
	destination->server = &options->servers[protocol];
	destination->deadline = END_OF_TIME;
	pthread_mutex_init(&destination->lock, NULL);
	pthread_mutex_init(&destination->counters_lock, NULL);
	pthread_cond_init(&destination->changed, NULL);
	const int error =
		uploader__init(&destination->uploader, options, protocol, &destination->deadline)
			?: backlog__open(&destination->backlog, directory,
					 destination->uploader.protocol->name);

	if (error) {
		destination__free(destination);
		return error;
	}
	destination->counters.protocol = destination->uploader.protocol->name;
	count_waiting(destination);
	*result = destination;
	return 0;
}

void destination__start(struct destination *destination)
{
	destination->thread = thread_start(destination->counters.protocol, run, destination);
	destination->started = true;
}

void destination__stop(struct destination *destination, uint64_t deadline)
{
	pthread_mutex_lock(&destination->lock);
	destination->deadline = deadline;
	pthread_cond_signal(&destination->changed);
	pthread_mutex_unlock(&destination->lock);
}

static void report_unsent(const struct destination *destination)
{
	size_t waiting = 0;

	vector_for_each(slot, &destination->backlog.files) {
		const struct unsent_file *file = *slot;

		if (file->closed && file->mark_error)
			log_warning(
				"%s will not get %s/%s, which could not be marked as unsent: %s.",
				destination->uploader.url, destination->backlog.directory,
				file->name, strerror(-file->mark_error));
		else
			waiting += file->closed;
	}
	if (waiting)
		log_info("%zu %s not yet sent to %s; sending resumes when the daemon next starts.",
			 waiting, waiting == 1 ? "file is" : "files are",
			 destination->uploader.url);
}

void destination__free(struct destination *destination)
{
	if (!destination)
		return;
	if (destination->started) {
		pthread_join(destination->thread, NULL);
		report_unsent(destination);
	}
	backlog__free(&destination->backlog);
	uploader__free(&destination->uploader);
	pthread_cond_destroy(&destination->changed);
	pthread_mutex_destroy(&destination->lock);
	pthread_mutex_destroy(&destination->counters_lock);
	free(destination);
}

void destination__note_file(struct destination *destination, const char *name, bool closed)
{
	pthread_mutex_lock(&destination->lock);
	struct unsent_file *file = backlog__add(&destination->backlog, name);

	file->closed = closed;
	if (file->mark_error && !destination->cannot_mark)
		log_warning(
			"cannot write in %s/unsent: %s. Files that are still unsent when the daemon stops will never be sent.",
			destination->backlog.directory, strerror(-file->mark_error));
	destination->cannot_mark = file->mark_error != 0;
	count_waiting(destination);
	pthread_cond_signal(&destination->changed);
	pthread_mutex_unlock(&destination->lock);
}

void destination__forget_file(struct destination *destination, const char *name)
{
	pthread_mutex_lock(&destination->lock);
	backlog__remove(&destination->backlog, backlog__add(&destination->backlog, name));
	pthread_mutex_unlock(&destination->lock);
}

void destination__drop_deleted(struct destination *destination)
{
	pthread_mutex_lock(&destination->lock);
	drop_deleted(destination, BACKLOG_OLDEST);
	pthread_mutex_unlock(&destination->lock);
}

struct push_counters destination__counters(struct destination *destination)
{
	pthread_mutex_lock(&destination->counters_lock);
	const struct push_counters counters = destination->counters;

	pthread_mutex_unlock(&destination->counters_lock);
	return counters;
}
