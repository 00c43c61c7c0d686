/* Names for kernel addresses: the kernel's own, its modules' and BPF programs'. */
#pragma once

#include "capture/kernel/bpf_side.h"

/* The strings are interned, and last as long as the names. */
struct kernel_symbol {
	const char *name;   /* "" if unknown. */
	const char *module; /* "[kernel]", "[ext4]", "[bpf]" */
	uint32_t offset;    /* In the function. */
	bool is_bpf;
};

struct kernel_names;

struct kernel_names *kernel_names__new(struct bpf_side *side);
/* Accepts NULL. */
void kernel_names__free(struct kernel_names *names);

/* What was at `address` at `time`, which must be recent: code that has gone since is unknown. */
struct kernel_symbol kernel_names__find(struct kernel_names *names, uint64_t address,
					uint64_t time);
/* Code was placed there at `time`, so earlier samples were of something else. */
void kernel_names__note_new_code(struct kernel_names *names, uint64_t start, uint64_t end,
				 uint64_t time);
/* No lookup before `time` will follow. Forgets the code that can be unloaded. */
void kernel_names__retire(struct kernel_names *names, uint64_t time);
