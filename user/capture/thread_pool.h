/* Threads that share a piece of work with the thread that calls them. */
#pragma once

#include <stddef.h>

/* `member` is 0 on the calling thread, and under the pool's size on the others. */
typedef void thread_pool_task(void *closure, size_t member);

struct thread_pool;

/* Starts `size` - 1 threads, with the caller's priority. */
struct thread_pool *thread_pool__new(size_t size, const char *thread_name);
/* Accepts NULL. */
void thread_pool__free(struct thread_pool *pool);

/* Returns once every run of the task has. A thread that is not awake by the time the caller's own
 * run ends is left out, so each run must go on until no work is left. */
void thread_pool__run(struct thread_pool *pool, thread_pool_task *task, void *closure);
