/* Turns a sample's registers and stack bytes into frames. It never invents one. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "binary/binary.h"
#include "model/map_group.h"
#include "unwind/large_frame.h"
#include "unwind/stack_end.h"

enum {
	SNAPSHOT_REGISTERS = 32,
	SNAPSHOT_CODE = 32,
	SNAPSHOT_SEGMENTS = 3,
	SNAPSHOT_BLOCK = 4096, /* Presence is noted per aligned block, whatever the page size. */
	UNWIND_MAX_FRAMES = 32768,
};

struct stack_segment {
	uint64_t address;
	uint32_t size; /* 0 when unused. */
	const uint8_t *bytes;
	/* Bit i % 64 of word i / 64: whether the i-th block that it touches was read. */
	const uint64_t *present;
};

/* What Go's runtime has noted about the thread's two stacks; zeros in any other program. */
struct go_state {
	uint64_t low, high;    /* The stack of the goroutine that it runs, if any. */
	uint64_t sp, pc, link; /* Where that goroutine last left its stack. */
	uint64_t system_sp;    /* Where a call from C left the thread's own. */
};

/* All of it is borrowed from the ring, and comes from an untrusted process. */
struct stack_snapshot {
	enum architecture architecture;
	uint64_t pc;
	const uint64_t *registers; /* SNAPSHOT_REGISTERS, by DWARF number. */
	bool in_system_call;	   /* The pc may then be just past its function. */
	/* The first holds the stack pointer. The others are stacks that were left for it: the one
	 * that a signal interrupted, and a Go thread's other one. */
	struct stack_segment segments[SNAPSHOT_SEGMENTS];
	bool is_top_known; /* The first segment ends where that stack does. */
	struct go_state go;
	const uint8_t *code; /* SNAPSHOT_CODE bytes from the pc on, or NULL. */
	/* If not 0, code in shared memory runs in the frame of the function at this address. */
	uint64_t host_pc;
	const struct stepper *stepper; /* For its generated code, or NULL. */
	const uint32_t *watched;       /* The counts that its runtime has asked for, or NULL. */
};

enum stepped_kind {
	NOT_STEPPED,
	STEPPED_FUNCTION, /* Of the language, with any that are inlined there. */
	STEPPED_STUB,	  /* The runtime's machinery. */
};

/* What a runtime knows a place in its generated code by. The numbers are its own. */
struct stepped_code {
	uint64_t id;
	uint32_t position;
	uint8_t kind;
};

struct unwound_frame {
	struct mapped_file *file; /* Borrowed from the group; NULL if nothing was mapped there. */
	/* An address within the instruction, so a return address less one. It is the binary's own
	 * link-time address if the file has a binary, else the offset in the file, and the
	 * process's address for anonymous code or none. */
	uint64_t address;
	uint64_t sp; /* Or the least that it can be. */
	struct stepped_code code;
};

struct stack_word {
	uint64_t address, value;
};

/* How a walk fared beyond the stack that it began on. */
struct stack_crossing {
	uint64_t link;	 /* The word that led it off that stack, if one did. */
	uint64_t missed; /* The address that it needed last, if that was not copied. */
	bool has_left;
};

struct unwound_stack {
	const struct unwound_frame *frames; /* Leaf first; valid until the next walk. */
	size_t count;
	enum stack_end end;
	uint64_t outermost_sp; /* Or the least that it can be. */
	struct stack_crossing crossing;
	const struct large_frame *large_frame; /* Or NULL; valid until the next walk. */
};

/* Holds scratch space and caches; for one thread at a time. */
struct unwinder;

struct unwinder *unwinder__new(void);
void unwinder__free(struct unwinder *unwinder);

/* Walks through the code that `group` had mapped at `time`. */
struct unwound_stack unwinder__walk(struct unwinder *unwinder,
				    const struct stack_snapshot *snapshot,
				    const struct map_group *group, uint64_t time);
