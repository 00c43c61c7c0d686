/* What the programs of --memory share with user space. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	/* A file is loaded at a multiple of this, so a site's low bits are known beforehand. */
	SITE_SPAN = 4096,
	MAX_PROBE_SETS = 128,
	WATCH_SLOTS = 1 << 18,
	LEAST_BYTE_INTERVAL = 4096,
	/* The interval is this part of `sampled_bytes`. That keeps the error of a stack that has a
	 * tenth of the bytes near 1%, while the samples grow only with the logarithm. */
	BYTE_INTERVAL_DIVISOR = 1 << 15,
};

/* What a probed instruction begins or ends. Functions are named for one that has their arguments.
 */
enum site_role {
	ROLE_NONE,
	ROLE_FREE,
	ROLE_MALLOC,
	ROLE_CALLOC,
	ROLE_MEMALIGN,
	ROLE_POSIX_MEMALIGN,
	ROLE_REALLOC,
	ROLE_REALLOCARRAY,
	ROLE_RETURN,
	ROLE_RETURN_ARGUMENT, /* A tail call of a function that returns its first, as memset does.
			       */
};

/* The cookies of the tracepoints. */
enum mapping_call {
	AFTER_MMAP,
	AFTER_MREMAP,
	BEFORE_MUNMAP,
};

struct memory_controls {
	uint64_t sampled_bytes; /* BPF adds to this, and user space lets it fade. */
	/* How many sampled blocks there are, by address. Other blocks' frees are not reported. BPF
	 * counts up, and user space down. */
	uint32_t watched[WATCH_SLOTS];
	uint8_t roles[MAX_PROBE_SETS][SITE_SPAN]; /* By the probe's cookie, and its low bits. */
};

static inline uint64_t watch_slot(uint64_t address)
{
	return (address * 0x9e3779b97f4a7c15 >> 40) % WATCH_SLOTS;
}

enum memory_change_kind {
	CHANGE_ALLOCATE,
	CHANGE_FREE,
	CHANGE_MAP,
	CHANGE_REMAP,
	CHANGE_UNMAP,
};

/* A record of the memory ring. All CPUs share it, so a free is never ahead of its allocation. */
struct memory_change {
	uint64_t time;
	uint32_t global_tgid, exec_count;
	uint64_t address;
	uint64_t bytes; /* For a block, how many it stands for. */
	union {
		uint64_t called_at; /* CHANGE_FREE: a block that is younger is another one. */
		uint64_t old_address;
	};
	uint64_t old_bytes;
	uint16_t kind; /* enum memory_change_kind */
	uint16_t cpu;
	bool has_stack; /* A stack record with this time and address has been submitted. */
};
