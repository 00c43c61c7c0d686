/* Looks up one value in a bbolt database, containerd's store, while its owner may be writing. */
#pragma once

#include "base/buffer.h"

/*
 * `keys` names the nested buckets and then the key, and ends with NULL. Appends the value to `out`.
 * Returns -ENOENT if it is not there, -EAGAIN if the database kept changing, and -EINVAL if the
 * file is malformed.
 */
int bolt_get(int fd, const char *const *keys, struct buffer *out);
