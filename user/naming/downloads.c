#include "naming/downloads.h"

#include <elfutils/debuginfod.h>
#include <errno.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "base/units.h"
#include "base/vector.h"
#include "naming/system_servers.h"

#define DEFAULT_PATIENCE (10 * SECOND)
#define LONGEST_TRANSFER (600 * SECOND)
#define PAUSE_AFTER_TIMEOUT (60 * SECOND)
#define PROGRESS_INTERVAL (200 * MILLISECOND)

enum {
	MOST_THREADS = 4
};

struct request {
	enum fetch_kind kind;
	char *build_id, *path;
	void *tag;
};

struct downloads {
	void (*wake)(void *closure);
	void *closure;
	uint64_t patience; /* 0 sets no limit. */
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

static uint64_t read_patience(void)
{
	const char *text = getenv(DEBUGINFOD_TIMEOUT_ENV_VAR) ?: "";
	const bool is_negative = *text == '-';
	uint64_t patience;

	if (!units_parse_duration(text + is_negative, &patience))
		return DEFAULT_PATIENCE;
	return is_negative ? 0 : patience;
}

struct downloads *downloads__new(void (*wake)(void *closure), void *closure)
{
	if (!debuginfod_has_servers() || fetchers_load())
		return NULL;
	struct downloads *downloads = NEW(struct downloads);

	*downloads = (struct downloads){ .wake = wake,
					 .closure = closure,
					 .patience = read_patience(),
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

static void show_progress(const char *path, const struct fetch_state *state)
{
	log_status("debuginfod: %s, %s%s%s", path, units_size(state->bytes).text,
		   state->total > 0 ? " of " : "",
		   state->total > 0 ? units_size(state->total).text : "");
}

/* Until the request ends, runs out of time or is cancelled. */
static struct fetch_state watch(struct downloads *downloads, struct fetcher *fetcher,
				const char *path)
{
	const uint64_t start = clock_now();
	uint64_t last_arrival = start;
	struct fetch_state state;
	bool has_shown = false;

	for (long bytes = 0;; bytes = state.bytes) {
		state = fetcher__await(fetcher, PROGRESS_INTERVAL);
		const uint64_t now = clock_now();

		if (state.bytes > bytes)
			last_arrival = now;
		const bool is_late =
			now - last_arrival > downloads->patience || now - start > LONGEST_TRANSFER;

		if (state.has_ended || downloads->cancelled || (downloads->patience && is_late))
			break;
		if (downloads->shows_progress) {
			show_progress(path, &state);
			has_shown = true;
		}
	}
	if (has_shown)
		log_clear_status();
	return state;
}

static void report(struct downloads *downloads, const struct request *request, int result,
		   long bytes)
{
	const char *path = request->path;
	const uint64_t now = clock_now();

	if (result >= 0 && bytes)
		log_info("debuginfod: downloaded %s%s (%s)",
			 request->kind == FETCH_DEBUG_FILE ? "the debug file of " : "", path,
			 units_size(bytes).text);
	if (result >= 0 || downloads->cancelled || result == -ENOENT)
		return;
	if (atomic_exchange(&downloads->paused_until, now + PAUSE_AFTER_TIMEOUT) > now)
		return;
	if (result == -ETIME)
		system_servers_note_silence();
	if (result == -ETIME)
		log_warning(
			"debuginfod timed out on %s; going on without it. Raise DEBUGINFOD_TIMEOUT, or set DEBUGINFOD_URLS to nothing.",
			path);
	else
		log_warning(
			"debuginfod failed on %s: %s; going on without it. Check DEBUGINFOD_URLS or /etc/debuginfod, or set DEBUGINFOD_URLS to nothing.",
			path, strerror(-result));
}

/* `*fetcher` is made on need, and goes with a request that is given up. */
static int fetch(struct downloads *downloads, struct fetcher **fetcher,
		 const struct request *request)
{
	if (downloads->cancelled || clock_now() < downloads->paused_until)
		return -ECANCELED;
	if (!*fetcher)
		*fetcher = fetcher__new();
	fetcher__request(*fetcher, request->kind, request->build_id, request->path);
	const struct fetch_state state = watch(downloads, *fetcher, request->path);
	const int result = state.has_ended ? state.fd : -ETIME;

	report(downloads, request, result, state.bytes);
	if (!state.has_ended)
		fetcher__free(TAKE(*fetcher));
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
	struct fetcher *fetcher = NULL;

	for (struct request request; next_request(downloads, &request);) {
		const int fd = fetch(downloads, &fetcher, &request);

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
	fetcher__free(fetcher);
	return NULL;
}

static void enqueue(struct downloads *downloads, enum fetch_kind kind, const char *build_id,
		    const char *path, void *tag)
{
	pthread_mutex_lock(&downloads->lock);
	vector_push(&downloads->waiting,
		    (struct request){ kind, string_copy(build_id), string_copy(path), tag });
	if (downloads->threads.count < MIN(downloads->unended + 1, MOST_THREADS))
		vector_push(&downloads->threads, thread_start("downloads", serve, downloads));
	downloads->unended++;
	pthread_cond_broadcast(&downloads->changed);
	pthread_mutex_unlock(&downloads->lock);
}

void downloads__start(struct downloads *downloads, const char *build_id, const char *path,
		      void *tag)
{
	enqueue(downloads, FETCH_DEBUG_FILE, build_id, path, tag);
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

int downloads__fetch(struct downloads *downloads, enum fetch_kind kind, const char *build_id,
		     const char *path)
{
	struct download_result result;

	if (!downloads)
		return -ENOENT;
	downloads->shows_progress = true;
	enqueue(downloads, kind, build_id, path, NULL);
	return downloads__take(downloads, true, &result) ? result.fd : -ENOENT;
}

void downloads__cancel(struct downloads *downloads)
{
	downloads->cancelled = true;
}

void downloads__show_progress(struct downloads *downloads, bool shown)
{
	downloads->shows_progress = shown;
}
