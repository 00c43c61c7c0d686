/*
 * Where `record` writes. Nothing at the path changes until the recording has really begun, and
 * neither the earlier profile nor the new one is lost without a word. Failures are logged.
 */
#pragma once

#include "profile/writer.h"

struct profile_output {
	const char *path;
	int writer_fd; /* Until the recorder takes it. */

	int fd;		/* The same file; -1 for a stream. */
	char *name;	/* Where that was last seen. */
	bool is_draft;	/* It holds nothing yet. */
	int earlier_fd; /* Locks what is at the path, until that is moved away. */
	int stdout_fd;	/* Standard output, if the path names that. */
};

#define PROFILE_OUTPUT(where)                                                                 \
	{                                                                                     \
		.path = (where), .writer_fd = -1, .fd = -1, .earlier_fd = -1, .stdout_fd = -1 \
	}

/* If the path is standard output, all else that is written there goes to standard error from now
 * on. Call it before a command can inherit the descriptor. */
int profile_output__claim_stdout(struct profile_output *output);
/* Under sudo the file is the invoking user's. */
int profile_output__open(struct profile_output *output);
/* Moves the file to its path, and what was there to PATH.old. Failing that, it keeps its name. */
void profile_output__publish(struct profile_output *output);
/* Once it is written: gives the name of the whole profile, or NULL. One that was deleted meanwhile
 * is stored again. */
const char *profile_output__finish(struct profile_output *output,
				   const struct profile_totals *totals);
/* Removes a file that was never published. */
void profile_output__close(struct profile_output *output);
