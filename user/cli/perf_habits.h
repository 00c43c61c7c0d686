/*
 * What perf's users type. An option of perf's that a command lacks does what was meant, or is
 * refused with what to type here. None is in --help, and none can be abbreviated.
 */
#pragma once

#include "base/buffer.h"
#include "cli/arguments.h"

/* Adds their letters to getopt's, which has the command's own already. */
void perf_habits_add_letters(const struct command *command, struct buffer *letters);

/*
 * For the `code` that getopt_long has just given, if that is none of the command's options. It may
 * take the next word. Gives 0 if perf has no such option either, 1 if it was understood, or a
 * logged failure.
 */
int perf_habits_take(struct arguments *arguments, int code, char **argv);
/* Whether an option that has just been read is perf's switch of that letter, with no value. If so,
 * the word that getopt took for one is given back. */
bool perf_habits_give_back(const struct option_spec *spec, char **argv);
/* Once all options are read. Logs a failure. */
int perf_habits_settle(struct arguments *arguments);

/* What to use in place of one of perf's commands, as a sentence; NULL for any other word. */
const char *perf_command_advice(const char *name);
