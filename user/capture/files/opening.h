/* Opening the very file that a process mapped, as it was then. */
#pragma once

#include "binary/origin.h"
#include "capture/reorder_queue.h"

struct file_request {
	const struct mapping_report *report;
	const char *path;
	uint64_t mapped_at; /* 0 for a mapping that was just seen to be there. */
};

struct opened_file {
	int fd; /* Or a negative errno. */
	struct stat status;
	bool has_changed; /* Since it was mapped, so its contents may be others. */
};

/* Tries the mapping itself, then the path in `root` and in `own_root`, which may be NULL. */
struct opened_file open_mapped_file(const struct file_request *request, struct file_root *root,
				    struct file_root *own_root);
/* Whether its stamps leave room for a change after that time. */
bool may_have_changed(const struct stat *file, uint64_t mapped_at);
/* False if the mapping is seen to be of another btrfs subvolume's file with the same numbers. */
bool may_be_mapped_file(const struct mapping_report *report, const struct stat *file);
