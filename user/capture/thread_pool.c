#include "capture/thread_pool.h"

#include <stdbool.h>
#include <stdint.h>

#include "base/file_client.h"
#include "base/thread.h"
#include "base/vector.h"

struct thread_pool {
	VECTOR(pthread_t) threads;

	pthread_mutex_t lock;
	pthread_cond_t called, finished;
	thread_pool_task *task; /* NULL once it is too late to join in. */
	void *closure;
	uint64_t turn;
	size_t members, working;
	bool stopping;
};

static void *serve(void *argument)
{
	struct thread_pool *pool = argument;

	file_client__be_brief();
	pthread_mutex_lock(&pool->lock);
	const size_t member = pool->members++;

	for (uint64_t last_turn = 0; !pool->stopping;) {
		if (!pool->task || pool->turn == last_turn) {
			pthread_cond_wait(&pool->called, &pool->lock);
			continue;
		}
		thread_pool_task *task = pool->task;

		last_turn = pool->turn;
		pool->working++;
		pthread_mutex_unlock(&pool->lock);
		task(pool->closure, member);
		pthread_mutex_lock(&pool->lock);
		if (--pool->working == 0)
			pthread_cond_signal(&pool->finished);
	}
	pthread_mutex_unlock(&pool->lock);
	return NULL;
}

struct thread_pool *thread_pool__new(size_t size, const char *thread_name)
{
	struct thread_pool *pool = NEW(struct thread_pool);

	pthread_mutex_init(&pool->lock, NULL);
	pthread_cond_init(&pool->called, NULL);
	pthread_cond_init(&pool->finished, NULL);
	pool->members = 1;
	while (pool->threads.count + 1 < size)
		vector_push(&pool->threads, thread_start(thread_name, serve, pool));
	return pool;
}

void thread_pool__free(struct thread_pool *pool)
{
	if (!pool)
		return;
	pthread_mutex_lock(&pool->lock);
	pool->stopping = true;
	pthread_cond_broadcast(&pool->called);
	pthread_mutex_unlock(&pool->lock);
	vector_for_each(thread, &pool->threads)
		pthread_join(*thread, NULL);
	vector_free(&pool->threads);
	pthread_cond_destroy(&pool->called);
	pthread_cond_destroy(&pool->finished);
	pthread_mutex_destroy(&pool->lock);
	free(pool);
}

void thread_pool__run(struct thread_pool *pool, thread_pool_task *task, void *closure)
{
	pthread_mutex_lock(&pool->lock);
	pool->task = task;
	pool->closure = closure;
	pool->turn++;
	pthread_mutex_unlock(&pool->lock);
	pthread_cond_broadcast(&pool->called);

	task(closure, 0);

	pthread_mutex_lock(&pool->lock);
	pool->task = NULL;
	while (pool->working)
		pthread_cond_wait(&pool->finished, &pool->lock);
	pthread_mutex_unlock(&pool->lock);
}
