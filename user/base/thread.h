/* Background threads. */
#pragma once

#include <pthread.h>

/* It takes no signals. Like an allocator, this exits if it cannot. `name` has at most 15 bytes. */
pthread_t thread_start(const char *name, void *(*run)(void *), void *argument);
