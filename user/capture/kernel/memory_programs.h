/* The programs and maps of --memory, which no other recording loads or makes. */
#pragma once

#include "capture/options.h"

struct bpf_program;
struct bpf_programs;

/* All stay the BPF object's own. */
struct memory_programs {
	const struct bpf_program *on_allocator, *on_mapping_call;
	int controls_fd, ring_fd;
	size_t ring_bytes;
};

/* Before loading, once the task table has its size. */
void memory_programs__choose(struct bpf_programs *bpf, const struct recorder_options *options);
struct memory_programs memory_programs__of(const struct bpf_programs *bpf);
