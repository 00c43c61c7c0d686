/* The daemon's state in Prometheus's text format. */
#pragma once

#include "base/buffer.h"
#include "daemon/shared_status.h"

void metrics__format(const struct daemon_status *status, struct pusher *pusher, struct buffer *out);
