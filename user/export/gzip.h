#pragma once

#include "base/buffer.h"

/* Appends `plain` to `out` as a gzip file. */
void gzip_add(struct buffer *out, const struct buffer *plain);
