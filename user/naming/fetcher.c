#include "naming/fetcher.h"

#include <elfutils/debuginfod.h>
#include <errno.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/library.h"
#include "base/memory.h"
#include "base/thread.h"
#include "naming/system_servers.h"

/* A library that can be interrupted looks about once a second, and then tidies its cache. */
#define TIME_TO_STOP (1500 * MILLISECOND)

#define CLIENT_FUNCTIONS(F)           \
	F(debuginfod_begin)           \
	F(debuginfod_end)             \
	F(debuginfod_find_debuginfo)  \
	F(debuginfod_find_executable) \
	F(debuginfod_find_source)     \
	F(debuginfod_get_url)         \
	F(debuginfod_get_user_data)   \
	F(debuginfod_set_progressfn)  \
	F(debuginfod_set_user_data)
DEFINE_LIBRARY(client, "libdebuginfod.so.1", "libdebuginfod1", CLIENT_FUNCTIONS);

struct fetcher {
	debuginfod_client *session; /* Keeps connections open between requests. */
	atomic_int references;	    /* The owner's, and a running thread's. */
	atomic_bool given_up;
	atomic_long bytes, total;

	/* The owner's. */
	pthread_t thread;
	bool has_thread;

	/* The thread's, while there is one. */
	enum fetch_kind kind;
	char *build_id, *path;
	int fd;
	bool was_interrupted;
};

int fetchers_load(void)
{
	return load_client();
}

struct fetcher *fetcher__new(void)
{
	struct fetcher *fetcher = NEW(struct fetcher);

	fetcher->session = client.debuginfod_begin();
	fetcher->references = 1;
	fetcher->fd = -1;
	return fetcher;
}

static void fetcher__put(struct fetcher *fetcher)
{
	if (atomic_fetch_sub(&fetcher->references, 1) > 1)
		return;
	if (fetcher->session)
		client.debuginfod_end(fetcher->session);
	cleanup_close(&fetcher->fd);
	free(fetcher);
}

static bool join(struct fetcher *fetcher, uint64_t duration)
{
	const struct timespec until = timespec_of(clock_now() + duration);

	fetcher->has_thread = pthread_clockjoin_np(fetcher->thread, NULL, CLOCK_MONOTONIC, &until);
	return !fetcher->has_thread;
}

void fetcher__free(struct fetcher *fetcher)
{
	if (!fetcher)
		return;
	fetcher->given_up = true;
	if (fetcher->has_thread && !join(fetcher, TIME_TO_STOP))
		pthread_detach(fetcher->thread);
	fetcher__put(fetcher);
}

/* Anything but 0 ends the transfer. */
static int on_progress(debuginfod_client *session, long done, long total)
{
	struct fetcher *fetcher = client.debuginfod_get_user_data(session);

	/* Until a server answers there is no URL, and `done` only counts the calls. */
	if (client.debuginfod_get_url(session)) {
		fetcher->bytes = done;
		fetcher->total = total;
	}
	fetcher->was_interrupted = fetcher->given_up;
	return fetcher->was_interrupted;
}

/* Some versions take an interruption for "no such file", and note that with an empty file. For ten
 * minutes, nobody who shares the cache would ask again. */
static void forget_miss(const char *build_id)
{
	AUTO_FREE char *folder = debuginfod_cache_folder();
	AUTO_FREE char *path = string_format("%s/%s/debuginfo", folder, build_id);
	struct stat status;

	if (lstat(path, &status) == 0 && S_ISREG(status.st_mode) && !status.st_size)
		unlink(path);
}

static int find(struct fetcher *fetcher)
{
	const unsigned char *id = (const unsigned char *)fetcher->build_id;
	AUTO_FREE char *cached = NULL;

	/* As with elfutils' dummy build of the library. */
	if (!fetcher->session)
		return -ENOSYS;
	client.debuginfod_set_progressfn(fetcher->session, on_progress);
	client.debuginfod_set_user_data(fetcher->session, fetcher);
	if (fetcher->kind == FETCH_SOURCE)
		return client.debuginfod_find_source(fetcher->session, id, 0, fetcher->path,
						     &cached);
	if (fetcher->kind == FETCH_EXECUTABLE)
		return client.debuginfod_find_executable(fetcher->session, id, 0, &cached);
	return client.debuginfod_find_debuginfo(fetcher->session, id, 0, &cached);
}

static void *run_request(void *argument)
{
	struct fetcher *fetcher = argument;

	fetcher->fd = find(fetcher);
	if (fetcher->fd == -ENOENT && fetcher->was_interrupted && fetcher->kind == FETCH_DEBUG_FILE)
		forget_miss(fetcher->build_id);
	free(TAKE(fetcher->build_id));
	free(TAKE(fetcher->path));
	fetcher__put(fetcher);
	return NULL;
}

void fetcher__request(struct fetcher *fetcher, enum fetch_kind kind, const char *build_id,
		      const char *path)
{
	fetcher->kind = kind;
	fetcher->build_id = string_copy(build_id);
	fetcher->path = string_copy(path);
	fetcher->bytes = 0;
	fetcher->total = 0;
	fetcher->references++;
	fetcher->has_thread = true;
	fetcher->thread = thread_start("debuginfod", run_request, fetcher);
}

struct fetch_state fetcher__await(struct fetcher *fetcher, uint64_t duration)
{
	const bool has_ended = join(fetcher, duration);
	struct fetch_state state = { fetcher->bytes, fetcher->total, has_ended, -EINPROGRESS };

	if (has_ended) {
		state.fd = fetcher->fd;
		fetcher->fd = -1;
	}
	return state;
}
