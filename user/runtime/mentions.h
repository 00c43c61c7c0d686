/*
 * Which runtimes a command is likely to run. Loading a runtime's walker takes longer than its
 * start, so that is done ahead. A wrong guess costs only time, or the frames of the first few
 * samples.
 */
#pragma once

#include <stdint.h>

/* A bit for each whose name is in the command's words, or early in the files that they name. */
uint32_t runtimes_mentioned_by(char *const *command);
