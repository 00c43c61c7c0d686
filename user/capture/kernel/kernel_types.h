/*
 * The few of the kernel's types that the BPF programs use. libbpf would search all of the kernel's
 * for each of them, on each load, which is a quarter of the time that a recording takes to start.
 */
#pragma once

#include <bpf/libbpf.h>

struct kernel_types {
	int fd;
	char path[32]; /* For libbpf's `btf_custom_path`. */
	bool has_resume_tracepoint;
};

/* Makes the file, which stays empty until it is filled. Nothing here logs. */
int kernel_types__open(struct kernel_types *types);
/* With those that the object names. -ESRCH if the kernel's cannot be read. */
int kernel_types__fill(struct kernel_types *types, const struct bpf_object *object);
void kernel_types__close(struct kernel_types *types);
