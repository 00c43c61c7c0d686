#include "capture/crew.h"

#include <stdbool.h>
#include <stdint.h>

#include "base/file_client.h"
#include "base/thread.h"
#include "base/vector.h"

struct crew {
	VECTOR(pthread_t) threads;

	pthread_mutex_t lock;
	pthread_cond_t called, finished;
	crew_task *task; /* NULL once it is too late to join in. */
	void *closure;
	uint64_t turn;
	size_t members, working;
	bool stopping;
};

static void *serve(void *argument)
{
	struct crew *crew = argument;

	file_client__be_brief();
	pthread_mutex_lock(&crew->lock);
	const size_t member = crew->members++;

	for (uint64_t last_turn = 0; !crew->stopping;) {
		if (!crew->task || crew->turn == last_turn) {
			pthread_cond_wait(&crew->called, &crew->lock);
			continue;
		}
		crew_task *task = crew->task;

		last_turn = crew->turn;
		crew->working++;
		pthread_mutex_unlock(&crew->lock);
		task(crew->closure, member);
		pthread_mutex_lock(&crew->lock);
		if (--crew->working == 0)
			pthread_cond_signal(&crew->finished);
	}
	pthread_mutex_unlock(&crew->lock);
	return NULL;
}

struct crew *crew__new(size_t size, const char *thread_name)
{
	struct crew *crew = NEW(struct crew);

	pthread_mutex_init(&crew->lock, NULL);
	pthread_cond_init(&crew->called, NULL);
	pthread_cond_init(&crew->finished, NULL);
	crew->members = 1;
	while (crew->threads.count + 1 < size)
		vector_push(&crew->threads, thread_start(thread_name, serve, crew));
	return crew;
}

void crew__free(struct crew *crew)
{
	if (!crew)
		return;
	pthread_mutex_lock(&crew->lock);
	crew->stopping = true;
	pthread_cond_broadcast(&crew->called);
	pthread_mutex_unlock(&crew->lock);
	vector_for_each(thread, &crew->threads)
		pthread_join(*thread, NULL);
	vector_free(&crew->threads);
	pthread_cond_destroy(&crew->called);
	pthread_cond_destroy(&crew->finished);
	pthread_mutex_destroy(&crew->lock);
	free(crew);
}

void crew__run(struct crew *crew, crew_task *task, void *closure)
{
	pthread_mutex_lock(&crew->lock);
	crew->task = task;
	crew->closure = closure;
	crew->turn++;
	pthread_mutex_unlock(&crew->lock);
	pthread_cond_broadcast(&crew->called);

	task(closure, 0);

	pthread_mutex_lock(&crew->lock);
	crew->task = NULL;
	while (crew->working)
		pthread_cond_wait(&crew->finished, &crew->lock);
	pthread_mutex_unlock(&crew->lock);
}
