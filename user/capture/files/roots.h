/* Processes' root directories, kept for a moment so that a short process's files can be found after
 * it has gone, and no longer, so that a finished container's filesystem can go. */
#pragma once

#include "binary/origin.h"
#include "model/entities.h"

struct recent_root {
	struct file_root *root;
	uint64_t mount_id, inode;
	uint32_t mount_namespace;
	uint64_t used_at;
};

/* A zeroed one is empty. */
struct roots {
	struct recent_root own;
	VECTOR(struct recent_root) recent;
};

/* Results are borrowed until the next roots__expire, and NULL when there is none. */
struct file_root *roots__own(struct roots *roots);
/* The process's own, or once it has gone, the likeliest. `tid` is a thread to try first, or -1. */
struct file_root *roots__of(struct roots *roots, const struct process *process, int32_t tid);

void roots__expire(struct roots *roots, uint64_t now);
void roots__free(struct roots *roots);
