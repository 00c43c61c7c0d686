/*
 * The files in which a command that has not begun may find its allocator. A wrong guess costs
 * nothing, since a probe is placed only where its file is mapped, and what is missed is probed
 * once it has been.
 */
#pragma once

/* `fd` is that of a regular file, and stays the caller's. */
typedef void command_file_visitor(void *closure, int fd, const char *path);

void command_files_visit(char *const *command, command_file_visitor *visit, void *closure);
