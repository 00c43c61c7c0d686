/*
 * The device and inode that the kernel reports for a mapping of a file. On overlayfs, many kernels
 * report those of the file beneath, which stat does not show after a copy-up or with xino.
 */
#pragma once

#include "capture/reorder_queue.h"

/* Whether perf gives a mapping of `fd` the report's device and inode. False if it cannot tell.
 * This may wait for an RCU grace period, so try stat first. */
bool maps_as_reported(int fd, const struct mapping_report *report);
