/* `east HISTORY [ARGUMENT]` and `west HISTORY [ARGUMENT]` act out one history of a process. */
#pragma once

#include <pthread.h>
#include <stdlib.h>
#include <sys/types.h>

#include "witness/witness.h"

/* main finds a history by its symbol. */
#define HISTORY(name)                    \
	void name(const char *argument); \
	OWN_FRAME void name(const char *argument __attribute__((unused)))

#define JOIN_WORDS(twin, name) twin##_##name
#define JOIN(twin, name) JOIN_WORDS(twin, name)
/* east_NAME or west_NAME. */
#define TWINNED(name) JOIN(TWIN, name)

#define work TWINNED(work)
void work(double milliseconds);

/* Twins are numbered, even for east and odd for west. Paths last until the thread's next call. */
int other_twin(void);
const char *twin_program(int twin);
const char *twin_plugin(int twin);

_Noreturn void become(int twin, const char *history, long argument);
pthread_t start_thread_in(void *(*function)(void *), const void *argument);
void join_thread(pthread_t thread);
/* Checks that it exited with 0. */
void reap(pid_t child);

void *open_plugin(int twin);
void run_plugin(void *plugin, double milliseconds);
/* Opens, runs and closes it. */
void visit_plugin(int twin, double milliseconds);
