/* Profiles that come through a pipe. Readers decode a file several times, so they need a copy. */
#pragma once

/*
 * If `path` names one of our own descriptors (/dev/stdin, or /dev/fd/63 from a shell's <(...)) and
 * that is a stream, reads it to its end, and puts a file in memory in its place. Logs a failure.
 */
int piped_profile_make_seekable(const char *path);
