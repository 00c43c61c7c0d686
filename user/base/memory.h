/*
 * Allocation and scope cleanup.
 *
 * These allocators never return NULL: without memory the program says so and exits, which leaves
 * a readable, unfinished profile. A size that comes from untrusted input must therefore be checked
 * against a limit first. Release the results with free().
 */
#pragma once

#include <stdlib.h>
#include <unistd.h>

#include "base/macros.h"

#define NEVER_NULL __attribute__((returns_nonnull, warn_unused_result))

/* Zeroed. */
NEVER_NULL void *memory_new(size_t count, size_t size);
/* Added bytes are not zeroed. */
NEVER_NULL void *memory_resize(void *block, size_t count, size_t size);
NEVER_NULL char *string_copy(const char *text);
NEVER_NULL char *string_copy_n(const char *text, size_t length);
NEVER_NULL PRINTF_LIKE(1, 2) char *string_format(const char *format, ...);
/* For a library that reports a failed allocation. */
_Noreturn void memory_exhausted(void);

#define NEW(type) ((type *)memory_new(1, sizeof(type)))

static inline void cleanup_free(void *pointer)
{
	free(*(void **)pointer);
}

static inline void cleanup_close(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

/* Calls `function` with the variable's address when it leaves scope. */
#define AUTO(function) __attribute__((cleanup(function)))
#define AUTO_FREE AUTO(cleanup_free)
#define AUTO_CLOSE AUTO(cleanup_close)

/* Move ownership out of a variable that has a cleanup. */
#define TAKE(pointer)                                   \
	({                                              \
		__typeof__(pointer) taken_ = (pointer); \
		(pointer) = NULL;                       \
		taken_;                                 \
	})

static inline int take_fd(int *fd)
{
	const int taken = *fd;

	*fd = -1;
	return taken;
}
