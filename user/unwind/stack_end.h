/* How a walk of a user stack ended. Profiles store these numbers: add only at the end. */
#pragma once

#include <stdbool.h>

enum stack_end {
	STACK_WHOLE,	     /* At the true outermost frame. */
	STACK_NO_USER,	     /* A kernel thread, or a task being created, exec'd or torn down. */
	STACK_COPY_LIMIT,    /* The stack goes on beyond what a sample may copy. */
	STACK_RING_PRESSURE, /* Less was copied because the sample ring was filling. */
	STACK_MISSING_PAGE,  /* A page of the stack was not in memory. */
	STACK_NO_UNWIND_DATA,
	STACK_FILE_UNREADABLE,
	STACK_UNMAPPED,	 /* An address in no known mapping. */
	STACK_MAPS_LOST, /* Mapping records were lost, and not yet repaired at that time. */
	STACK_32_BIT,	 /* Only the leaf is known. */
	STACK_BAD_FRAME, /* The unwind data led somewhere impossible. */
	STACK_DEPTH_LIMIT,
	STACK_OTHER_STACK,    /* The unwind data leads to another stack, which was not copied. */
	STACK_FILE_STALLED,   /* A file's filesystem did not answer. */
	STACK_RUNTIME_UNREAD, /* The native frames are whole, but a language's are missing. */
	STACK_END_UNKNOWN,    /* Never stored: how a later bpfthr's reasons read. It stays last. */
	STACK_END_COUNT,
};

/* Whether user frames are missing. Shares of whole stacks leave STACK_NO_USER out. */
static inline bool stack_end__is_cut(enum stack_end end)
{
	return end != STACK_WHOLE && end != STACK_NO_USER;
}
