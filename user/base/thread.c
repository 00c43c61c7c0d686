#include "base/thread.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"

pthread_t thread_start(const char *name, void *(*run)(void *), void *argument)
{
	sigset_t all, before;
	pthread_t thread;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	const int error = pthread_create(&thread, NULL, run, argument);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (error) {
		log_failure("cannot start a thread: %s. Raise the limit on tasks or memory.",
			    strerror(error));
		_Exit(EXIT_FAILURE);
	}
	pthread_setname_np(thread, name);
	return thread;
}
