#include "daemon/daemon.h"

#include <malloc.h>

#include "base/log.h"
#include "base/units.h"
#include "daemon/rotation.h"

#define REVIEW_INTERVAL (2 * SECOND)
/* How often to look whether a file has closed, while a client waits for that. */
#define CLOSING_POLL (50 * MILLISECOND)

struct daemon {
	const struct daemon_options *options;
	struct recorder *recorder;
	struct archive *archive;
	struct pusher *pusher;
	struct archiver *archiver;
	struct rotation rotation;
	struct budget budget;
	struct daemon_status status;
	uint64_t flushed_at;
	uint64_t close_before; /* No file that began before this time should stay open. */
	struct shared_status shared;
	struct routes routes;
	struct server *server;
};

/* Returns the time up to which a client waits for closed files. */
static uint64_t post_status(struct daemon *daemon)
{
	struct daemon_status *status = &daemon->status;
	uint64_t *unwritten = &status->recorder.counters.lost[LOSS_SAMPLE_UNWRITTEN];
	const uint64_t unwritten_before = *unwritten;

	status->time = clock_now();
	status->recorder = recorder__status(daemon->recorder);
	/* The recorder leaves a file's out while that is being closed. */
	*unwritten = MAX(*unwritten, unwritten_before);
	status->archiver = archiver__status(daemon->archiver);
	status->write_error = daemon->rotation.error ?: status->recorder.file.error;
	return shared_status__post(&daemon->shared, status);
}

/* All threads start here, before the sampling one has a priority that they would inherit. */
static int set_up(struct daemon *daemon, const char *description)
{
	const struct daemon_options *options = daemon->options;
	const char *path = options->archive.path;
	const int error = archive__open(&options->archive, &daemon->archive)
			  ?: pusher__new(&options->push, path, &daemon->pusher)
			  ?: archiver__new(daemon->archive, path, daemon->pusher, &daemon->archiver);

	if (error)
		return error;
	daemon->routes = (struct routes){ .folder = path,
					  .shared = &daemon->shared,
					  .pusher = daemon->pusher,
					  .rendering = PTHREAD_MUTEX_INITIALIZER };
	daemon->rotation = (struct rotation){ .archiver = daemon->archiver,
					      .recorder = daemon->recorder,
					      .path = path,
					      .description = description,
					      .interval_ns = options->rotate_ns };
	post_status(daemon);
	daemon->budget =
		budget__begin(options->budget, daemon->status.recorder.rate_hz, usage__measure());
	return options->listens ? server__new(&options->server, &daemon->routes, &daemon->server)
				: 0;
}

int daemon__new(const struct daemon_options *options, struct recorder *recorder,
		const char *description, struct daemon **daemon)
{
	struct daemon *made = NEW(struct daemon);

	*made = (struct daemon){
		.options = options,
		.recorder = recorder,
		.status = { .start_unix_ns = clock_read(CLOCK_REALTIME),
			    .budget = options->budget },
		.shared = SHARED_STATUS_INITIALIZER,
	};
	const int error = set_up(made, description);

	if (error)
		daemon__free(made);
	else
		*daemon = made;
	return error;
}

void daemon__free(struct daemon *daemon)
{
	if (!daemon)
		return;
	shared_status__close(&daemon->shared);
	server__free(daemon->server);
	archiver__free(daemon->archiver);
	pusher__free(daemon->pusher);
	archive__close(daemon->archive);
	free(daemon);
}

void daemon__first_file(struct daemon *daemon, struct recorder_file *file)
{
	rotation__first_file(&daemon->rotation, file);
}

void daemon__begin_pruning(struct daemon *daemon)
{
	archiver__begin_pruning(daemon->archiver);
}

/* If the kernel refuses, the budget goes on from the rate that is still in force. */
static bool apply_rate(struct daemon *daemon)
{
	if (recorder__set_rate(daemon->recorder, daemon->budget.rate_hz) == 0)
		return true;
	daemon->budget.rate_hz = daemon->status.recorder.rate_hz;
	return false;
}

static void lower_rate(struct daemon *daemon)
{
	const struct budget *budget = &daemon->budget;

	if (!apply_rate(daemon))
		return;
	daemon->status.rate_reductions++;
	log_warning("using %.2g%% of a CPU, over the budget of %.2g%% (--max-cpu): lowering the "
		    "rate to %u Hz.",
		    100.0 * (double)budget->cpu_ns_per_second / SECOND,
		    100.0 * (double)budget->options.cpu_ns_per_second / SECOND, budget->rate_hz);
}

static void drop_caches(struct daemon *daemon)
{
	const struct budget *budget = &daemon->budget;

	log_warning("using %s of memory, over the budget of %s (--max-memory): dropping caches.",
		    units_size(budget->last.resident_bytes).text,
		    units_size(budget->options.memory_bytes).text);
	daemon->status.cache_drops++;
	/* The open file's tables are the other thing that grows. */
	daemon->close_before = clock_now();
	recorder__drop_caches(daemon->recorder);
	malloc_trim(0);
}

static void review_budget(struct daemon *daemon)
{
	struct budget *budget = &daemon->budget;

	switch (budget__review(budget, usage__measure())) {
	case BUDGET_LOWER_RATE:
		lower_rate(daemon);
		break;
	case BUDGET_RAISE_RATE:
		if (apply_rate(daemon))
			log_info("well within the CPU budget: raising the rate to %u Hz.",
				 budget->rate_hz);
		break;
	case BUDGET_DROP_CACHES:
		drop_caches(daemon);
		break;
	case BUDGET_NOTHING:
		break;
	}
}

uint64_t daemon__tend(struct daemon *daemon)
{
	const struct daemon_status *status = &daemon->status;
	const uint64_t awaited = post_status(daemon);

	if (status->time >= daemon->budget.last.time + REVIEW_INTERVAL)
		review_budget(daemon);
	if (daemon->budget.rate_hz < daemon->budget.wanted_rate_hz)
		recorder__add_note(daemon->recorder,
				   "The daemon sampled at a lower rate to stay within --max-cpu. "
				   "The times are still unbiased, but are based on fewer samples.");
	if (status->time >= daemon->flushed_at + DAEMON_ROUND) {
		recorder__flush(daemon->recorder);
		daemon->flushed_at = status->time;
	}
	if (daemon->server)
		server__drop_slow_clients(daemon->server);
	const uint64_t rotation_due = rotation__tend(&daemon->rotation, &status->recorder,
						     MAX(daemon->close_before, awaited));
	const uint64_t due = MIN(rotation_due, daemon->flushed_at + DAEMON_ROUND);

	return status->archiver.complete_until < awaited ? MIN(due, clock_now() + CLOSING_POLL)
							 : due;
}

void daemon__report_loss(const struct daemon *daemon)
{
	const uint64_t unwritten =
		recorder__status(daemon->recorder).counters.lost[LOSS_SAMPLE_UNWRITTEN];

	if (unwritten)
		log_warning("since the start, %s %s lost because writing in %s failed.",
			    units_count(unwritten).text,
			    unwritten == 1 ? "sample was" : "samples were",
			    daemon->options->archive.path);
}
