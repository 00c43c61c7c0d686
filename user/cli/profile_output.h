/* Where `record` writes. Nothing at the path changes until the recording has really begun. */
#pragma once

struct profile_output {
	const char *path;
	char *temporary; /* NULL for a device or a pipe, and once published. */
	int fd;		 /* Until the recorder takes it. */
};

/* Under sudo the file is the invoking user's. Failures are logged. */
int profile_output__open(struct profile_output *output, const char *path);
/* Moves the file to its path, and what was there to PATH.old. */
int profile_output__publish(struct profile_output *output);
/* Removes a file that was never published. */
void profile_output__close(struct profile_output *output);
