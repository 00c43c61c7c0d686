#include "naming/downloads.h"

#include <elfutils/debuginfod.h>
#include <errno.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/library.h"
#include "base/log.h"
#include "base/thread.h"
#include "base/units.h"
#include "base/vector.h"

#define DEFAULT_PATIENCE (10 * SECOND)
#define LONGEST_TRANSFER (600 * SECOND)
#define PAUSE_AFTER_TIMEOUT (60 * SECOND)
#define PROGRESS_INTERVAL (200 * MILLISECOND)

#define CLIENT_FUNCTIONS(F)          \
	F(debuginfod_begin)          \
	F(debuginfod_end)            \
	F(debuginfod_find_debuginfo) \
	F(debuginfod_get_url)        \
	F(debuginfod_get_user_data)  \
	F(debuginfod_set_progressfn) \
	F(debuginfod_set_user_data)
DEFINE_LIBRARY(client, "libdebuginfod.so.1", "libdebuginfod1", CLIENT_FUNCTIONS);

enum {
	MOST_THREADS = 4
};

struct request {
	char *build_id, *path;
	void *tag;
};

struct downloads {
	void (*wake)(void *closure);
	void *closure;
	uint64_t patience;
	atomic_bool cancelled, shows_progress;
	_Atomic uint64_t paused_until;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	VECTOR(struct request) waiting;
	VECTOR(struct download_result) ended;
	VECTOR(pthread_t) threads;
	size_t unended;
	bool stopping;
};

struct transfer {
	struct downloads *downloads;
	const char *path;
	uint64_t start, last_arrival, last_shown;
	long bytes;
	bool timed_out;
};

struct downloads *downloads__new(void (*wake)(void *closure), void *closure)
{
	const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR) ?: "";
	uint64_t patience;

	if (!urls[strspn(urls, " ")] || load_client())
		return NULL;
	if (!units_parse_duration(getenv(DEBUGINFOD_TIMEOUT_ENV_VAR) ?: "", &patience) || !patience)
		patience = DEFAULT_PATIENCE;
	struct downloads *downloads = NEW(struct downloads);

	*downloads = (struct downloads){ .wake = wake,
					 .closure = closure,
					 .patience = patience,
					 .lock = PTHREAD_MUTEX_INITIALIZER,
					 .changed = PTHREAD_COND_INITIALIZER };
	return downloads;
}

void downloads__free(struct downloads *downloads)
{
	if (!downloads)
		return;
	downloads__cancel(downloads);
	pthread_mutex_lock(&downloads->lock);
	downloads->stopping = true;
	pthread_cond_broadcast(&downloads->changed);
	pthread_mutex_unlock(&downloads->lock);
	vector_for_each(thread, &downloads->threads)
		pthread_join(*thread, NULL);
	vector_for_each(result, &downloads->ended)
		cleanup_close(&result->fd);
	vector_free(&downloads->waiting);
	vector_free(&downloads->ended);
	vector_free(&downloads->threads);
	free(downloads);
}

/* Called about once a second while nothing arrives. Anything but 0 ends the transfer. */
static int on_progress(debuginfod_client *session, long done, long total)
{
	struct transfer *transfer = client.debuginfod_get_user_data(session);
	struct downloads *downloads = transfer->downloads;
	const uint64_t now = clock_now();

	/* Until a server answers there is no URL, and `done` only counts the calls. */
	if (client.debuginfod_get_url(session) && done > transfer->bytes) {
		transfer->bytes = done;
		transfer->last_arrival = now;
	}
	if (downloads->shows_progress && now - transfer->last_shown > PROGRESS_INTERVAL) {
		log_status("debuginfod: %s, %s%s%s", transfer->path,
			   units_size(transfer->bytes).text, total > 0 ? " of " : "",
			   total > 0 ? units_size(total).text : "");
		transfer->last_shown = now;
	}
	transfer->timed_out = now - transfer->last_arrival > downloads->patience ||
			      now - transfer->start > LONGEST_TRANSFER;
	return transfer->timed_out || downloads->cancelled;
}

static void report(const struct transfer *transfer, int result)
{
	struct downloads *downloads = transfer->downloads;
	const uint64_t now = clock_now();

	if (transfer->last_shown != transfer->start)
		log_clear_status();
	if (result >= 0 && transfer->bytes)
		log_info("debuginfod: downloaded the debug file of %s (%s)", transfer->path,
			 units_size(transfer->bytes).text);
	if (result >= 0 || downloads->cancelled || (result == -ENOENT && !transfer->timed_out))
		return;
	if (atomic_exchange(&downloads->paused_until, now + PAUSE_AFTER_TIMEOUT) > now)
		return;
	if (transfer->timed_out || result == -ETIME)
		log_warning(
			"debuginfod timed out on %s; going on without it. Raise DEBUGINFOD_TIMEOUT, or unset DEBUGINFOD_URLS.",
			transfer->path);
	else
		log_warning(
			"debuginfod failed on %s: %s; going on without it. Check DEBUGINFOD_URLS.",
			transfer->path, strerror(-result));
}

static int fetch(struct downloads *downloads, debuginfod_client *session,
		 const struct request *request)
{
	const uint64_t now = clock_now();
	struct transfer transfer = { downloads, request->path, now, now, now, 0, false };
	AUTO_FREE char *cached = NULL;

	if (!session || downloads->cancelled || now < downloads->paused_until)
		return -ECANCELED;
	client.debuginfod_set_progressfn(session, on_progress);
	client.debuginfod_set_user_data(session, &transfer);
	const int result = client.debuginfod_find_debuginfo(
		session, (const unsigned char *)request->build_id, 0, &cached);

	report(&transfer, result);
	return result;
}

static bool next_request(struct downloads *downloads, struct request *request)
{
	pthread_mutex_lock(&downloads->lock);
	while (!downloads->waiting.count && !downloads->stopping)
		pthread_cond_wait(&downloads->changed, &downloads->lock);
	const bool found = downloads->waiting.count;

	if (found)
		*request = downloads->waiting.items[--downloads->waiting.count];
	pthread_mutex_unlock(&downloads->lock);
	return found;
}

static void *serve(void *argument)
{
	struct downloads *downloads = argument;
	debuginfod_client *session = client.debuginfod_begin();

	for (struct request request; next_request(downloads, &request);) {
		const int fd = fetch(downloads, session, &request);

		free(request.build_id);
		free(request.path);
		pthread_mutex_lock(&downloads->lock);
		vector_push(&downloads->ended, (struct download_result){ request.tag, fd });
		downloads->unended--;
		pthread_cond_broadcast(&downloads->changed);
		pthread_mutex_unlock(&downloads->lock);
		if (downloads->wake)
			downloads->wake(downloads->closure);
	}
	if (session)
		client.debuginfod_end(session);
	return NULL;
}

void downloads__start(struct downloads *downloads, const char *build_id, const char *path,
		      void *tag)
{
	pthread_mutex_lock(&downloads->lock);
	vector_push(&downloads->waiting,
		    (struct request){ string_copy(build_id), string_copy(path), tag });
	if (downloads->threads.count < MIN(downloads->unended + 1, MOST_THREADS))
		vector_push(&downloads->threads, thread_start("debuginfod", serve, downloads));
	downloads->unended++;
	pthread_cond_broadcast(&downloads->changed);
	pthread_mutex_unlock(&downloads->lock);
}

bool downloads__take(struct downloads *downloads, bool wait, struct download_result *result)
{
	pthread_mutex_lock(&downloads->lock);
	while (wait && !downloads->ended.count && downloads->unended)
		pthread_cond_wait(&downloads->changed, &downloads->lock);
	const bool found = downloads->ended.count;

	if (found)
		*result = downloads->ended.items[--downloads->ended.count];
	pthread_mutex_unlock(&downloads->lock);
	return found;
}

void downloads__cancel(struct downloads *downloads)
{
	downloads->cancelled = true;
}

void downloads__show_progress(struct downloads *downloads, bool shown)
{
	downloads->shows_progress = shown;
}
