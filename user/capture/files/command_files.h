/*
 * The programs that a command which has not begun is likely to run, and their libraries, so that
 * they can be prepared for. This is only a guess: what it misses is met once it has been mapped.
 */
#pragma once

struct binary;

/* `fd` is that of a regular file, and stays the caller's. `program` is the one that would load it,
 * which may be the same file, or NULL. */
typedef void command_file_visitor(void *closure, int fd, const char *path, struct binary *program);

void command_files_visit(char *const *command, command_file_visitor *visit, void *closure);
