/* What the BPF programs and user space share about language runtimes: see docs/architecture.md. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
	MAX_RUNTIME_USES = 128,
	RUNTIME_LAYOUT_WORDS = 32,
	TRAILER_ENTRIES = 2048,
	MAX_CODE_PIECE = 16 << 10,
	WATCHED_COUNTS = 2,
	WATCHED_PROCESSES = 512,
	EXIT_WAKE_INTERVAL_NS = 100000000,
	URGENT_PROGRAM_SLOTS = 4093,
};

struct address_range {
	uint64_t start, end;
};

enum locals_model {
	LOCALS_NONE,
	LOCALS_FIXED, /* An executable's are at `offset` from the thread pointer. */
	/* For a library, the loader fills in `slot`: */
	LOCALS_BY_OFFSET,     /* with a distance from the thread pointer, to add to `offset`; */
	LOCALS_BY_MODULE,     /* with an index in the thread's table of blocks; */
	LOCALS_BY_DESCRIPTOR, /* or with that distance, or else a pointer to that index. */
};

/* How to find a thread's block of one file's thread-local variables. */
struct thread_locals {
	uint64_t slot; /* A link-time address. */
	int32_t offset;
	uint32_t size;
	uint8_t model; /* enum locals_model */
	int8_t table;  /* Where the table's address is, from the thread pointer. */
	uint8_t entry_bytes;
};

/* An executable that was seen to run a runtime, with what BPF needs in any process of it. */
struct runtime_use {
	uint32_t runtime; /* enum runtime_id */
	uint32_t
		digest; /* Of the runtime's layout, by which user space knows a walk for its own. */
	/* Link-time addresses in the runtime's file: of some code, and of the end of its data. */
	uint64_t code, end;
	uint64_t dynamic; /* That of its dynamic section if it is a library, else 0. */
	/* From the start of the executable's code: to where the loader puts the address of its list
	 * of libraries, or if the runtime is in the executable, to its link-time address 0. */
	int64_t origin;
	uint64_t layout[RUNTIME_LAYOUT_WORDS]; /* The runtime's own structure. */
};

/* Tells executables apart by numbers that the kernel keeps, the same in any container. Never 0. */
static inline uint64_t program_key(uint64_t start_code, uint64_t end_code, uint64_t end_data)
{
	return ((end_code - start_code) << 32 ^ (end_data - start_code)) * 2 + 1;
}

/* Counts of 32 bits in a process, which each record of it is to have. The second address may be 0.
 */
struct watch {
	uint64_t program; /* Its watch_key, or 0 while this changes. */
	uint64_t addresses[WATCHED_COUNTS];
	uint64_t woke_at; /* When the exit of one of its threads last woke user space. */
};

static inline uint64_t watch_key(uint32_t global_tgid, uint32_t exec_count)
{
	return (uint64_t)exec_count << 32 | global_tgid;
}

struct runtime_controls {
	uint64_t seed;	     /* Random, so that one process cannot forge another's keys. */
	uint32_t generation; /* A change has all code sent again, under new keys. */
	uint32_t use_count;
	uint64_t programs[MAX_RUNTIME_USES]; /* The uses' keys; 0 while one is being replaced. */
	struct runtime_use uses[MAX_RUNTIME_USES];
	struct watch watches[WATCHED_PROCESSES]; /* By global tgid. */
	/* By program_key: an exec wakes user space, which must read the process while it lives. */
	bool is_urgent[URGENT_PROGRAM_SLOTS];
};

enum walk_outcome {
	WALK_WHOLE,
	WALK_NO_THREAD, /* The runtime has no record of this thread. */
	WALK_BROKEN,	/* It met memory that was absent or made no sense. */
	WALK_TOO_DEEP,
};

/* Frames come in runs, each of which one native frame is running. A run's last has its anchor. */
enum {
	ANCHOR_NONE = 0,
	ANCHOR_NEXT_CALL = 2, /* The next call of the runtime's entry function. */
	ANCHOR_OUTERMOST = 6, /* The outermost native frame in the runtime's file. */
	ANCHOR_ELSEWHERE = 4, /* On another stack: that of whatever resumed this coroutine. */
};

/* An anchor at the native frame that holds this address of the stack. */
static inline uint32_t anchor_at(uint64_t address)
{
	return address | 1;
}

/* A stack record's trailer has a section for each runtime: its header, then frames, leaf first. */
union trailer_entry {
	struct runtime_section {
		uint64_t code; /* Where the use's `code` is in the process. */
		uint32_t digest;
		uint16_t frame_count;
		uint16_t outcome; /* enum walk_outcome */
	} section;
	struct runtime_frame {
		uint64_t key; /* Of its code, as it was then. The lowest bit is the generation's. */
		uint32_t position;
		uint32_t anchor;
	} frame;
};

/* A walker may send a note of its own, to say which memory is what. No process has this address. */
enum {
	NOTE_ADDRESS = 16
};

struct sent_memory {
	uint64_t address, size;
};

/* A record of the code ring: memory that names some code, sent once for a key. Its bytes follow. */
struct code_piece {
	uint64_t key;
	uint64_t object; /* The address of the runtime's object for that code. */
	uint64_t address;
	uint64_t size;
};
