/*
 * Lets a test program testify to what it ran, so that its profile can be scored.
 *
 * A function that begins with WITNESS() is on its thread's true stack until it returns. A window
 * is a span of time in which that stack stays as it is; closing one appends the thread, the program
 * and the stack to the file that $WITNESS_LOG names. tests/support/witness.py reads that file.
 * Nothing here allocates or locks, so it works in signal handlers and after vfork.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

/* Keeps a function a frame of its own, under its own name. */
#ifdef __clang__
#define OWN_FRAME __attribute__((noinline, used))
#else
#define OWN_FRAME __attribute__((noipa))
#endif

#define CHECK(condition) ((condition) ? (void)0 : (perror(#condition), _exit(99)))

struct witness_frame {
	const char *function;
	const struct witness_frame *caller;
};

void witness_frame__enter(struct witness_frame *frame, const char *function);
void witness_frame__leave(const struct witness_frame *frame);

#define WITNESS_AS(function)                                                          \
	struct witness_frame witness_ __attribute__((cleanup(witness_frame__leave))); \
	witness_frame__enter(&witness_, function)
#define WITNESS() WITNESS_AS(__func__)

struct witness_window {
	uint64_t start, cpu_start;
};

struct witness_window witness_window__open(void);
/* Whether the thread has used that much CPU time since the window opened. */
bool witness_window__lasted(const struct witness_window *window, double milliseconds);
void witness_window__close(const struct witness_window *window);

/* One window, spent computing. */
void witness_spin(double milliseconds);

/* Prints `id`, then waits for a line on stdin, which the test sends once it has attached. */
void witness_await_recorder(int id);
