/*
 * Has the file server make a call, and waits only so long. Each filesystem has one call under way
 * at most, so while that is unanswered the others fail at once, with -ETIMEDOUT, and when it is
 * answered they work again. Any thread may call.
 */
#pragma once

#include <stdbool.h>

#include "base/file_server.h"

/* Once, before any thread starts. Without it, calls are made directly. The server ends with this
 * process, or if it hangs is left behind. Logs its failure. */
int file_client__start(void);
bool file_client__is_started(void);

/* This thread empties the rings, so from now on it waits half a second at most, and for little more
 * than a quarter of its time. Others wait five seconds. */
void file_client__be_brief(void);

/* As file_call__make. `device` is that of the filesystem which will be asked. */
int64_t file_client__call(dev_t device, const struct file_call *call, int fd, void *bytes);
/* How many calls have given -ETIMEDOUT. */
uint64_t file_client__timeouts(void);
/* Of this thread alone. If it rises, what was read meanwhile may have gaps that are not the file's.
 */
uint64_t file_client__own_timeouts(void);
