/* Lets files with the same contents, as in many containers of one image, share one binary. */
#pragma once

#include "base/table.h"
#include "binary/binary.h"

/* A zeroed pool is empty, and an empty one holds no memory but its table's. */
struct binary_pool {
	struct table shared; /* By identity. */
};

/* The binary in `fd`, which the caller keeps open until binary_pool__leave. */
int binary_pool__join(struct binary_pool *pool, int fd, struct binary **result);
void binary_pool__leave(struct binary_pool *pool, int fd, struct binary *binary);
