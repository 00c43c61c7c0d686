/* All that unwinding needs to know about an architecture. Each has one file that fills this in. */
#pragma once

#include <stddef.h>

#include "binary/binary.h"
#include "unwind/rule.h"

enum flow {
	FLOW_NEXT,
	FLOW_PADDING,
	FLOW_CALL,
	FLOW_BRANCH, /* To the target, or on. */
	FLOW_JUMP,
	FLOW_RETURN,	    /* Or a tail call. Its effects put the return address in REGISTER_PC. */
	FLOW_REGISTER_JUMP, /* Its effect puts the target in REGISTER_PC. */
	FLOW_UNKNOWN,	    /* Another computed jump, or a trap. */
};

enum effect_kind {
	EFFECT_SET,   /* subject = base + offset */
	EFFECT_LOAD,  /* subject = [base + offset] */
	EFFECT_STORE, /* [base + offset] = subject */
};

enum {
	REGISTER_NONE = UINT8_MAX /* As the subject of a store: some other value. */
};

struct effect {
	uint8_t kind, subject, base;
	int32_t offset;
};

/* What an instruction does to whole general registers and stack words. */
struct instruction {
	enum flow flow;
	uint8_t size, effect_count;
	struct effect effects[3]; /* In order. */
	uint64_t clobbered;	  /* Registers that it changes in some other way. */
	uint64_t target;	  /* 0 for a computed call. */
	bool is_tail_call;	  /* Of a FLOW_RETURN. */
};

static inline void instruction__add(struct instruction *instruction, enum effect_kind kind,
				    unsigned subject, unsigned base, int64_t offset)
{
	instruction->effects[instruction->effect_count++] =
		(struct effect){ kind, subject, base, (int32_t)offset };
}

static inline bool flow__goes_on(enum flow flow)
{
	return flow == FLOW_NEXT || flow == FLOW_PADDING || flow == FLOW_CALL ||
	       flow == FLOW_BRANCH;
}

enum idiom_kind {
	IDIOM_SIGNAL_RETURN,
	IDIOM_AFTER_CLONE,
	IDIOM_OUTERMOST,
	IDIOM_MISDESCRIBED,   /* Its instructions tell more than its CFI. */
	IDIOM_STUB,	      /* It has no frame, if the CFI of an entry point covers it. */
	IDIOM_COROUTINE_EXIT, /* Where a coroutine's function is made to return to. */
};

enum {
	ANY_BYTE = 0x100
};

/* Code of the C libraries and the kernel that their unwind data misses, or gets wrong. */
struct idiom {
	enum idiom_kind kind;
	uint8_t first, last; /* The offsets in the pattern that the pc may be at. */
	uint8_t size;
	uint16_t pattern[20];
};

#define IDIOM(kind, first, last, ...)                                                      \
	{                                                                                  \
		kind, first, last, sizeof((uint16_t[]){ __VA_ARGS__ }) / sizeof(uint16_t), \
		{                                                                          \
			__VA_ARGS__                                                        \
		}                                                                          \
	}

/* The functions that take `code` may look this far before and after it. */
enum {
	CODE_MARGIN = 32
};

struct machine {
	uint8_t sp, fp;
	uint8_t result;	  /* Where a system call leaves it. */
	uint8_t link;	  /* Where a call leaves the return address; REGISTER_NONE if pushed. */
	uint8_t dwarf_pc; /* The number by which expressions read the pc. */
	uint8_t register_count;
	uint8_t instruction_alignment;
	uint64_t callee_saved;
	/* Whether a frame record is always the top of its frame, and so tells the caller's sp. */
	bool has_records_on_top;
	const struct idiom *idioms;
	size_t idiom_count;

	/* False if it is no instruction. */
	bool (*decode)(const uint8_t *code, uint64_t address, struct instruction *instruction);
	bool (*follows_call)(const uint8_t *code);
	bool (*follows_system_call)(const uint8_t *code);
	/* The locations in the frame that the kernel builds for a signal handler. */
	void (*describe_signal_frame)(struct rule *rule);
	/* The bits of a saved return address that are the address, and no signature. */
	uint64_t (*address_mask)(void);
};

extern const struct machine machine_x86_64, machine_arm64;

/* NULL for one that cannot be unwound. */
static inline const struct machine *machine__of(enum architecture architecture)
{
	if (architecture == ARCHITECTURE_X86_64)
		return &machine_x86_64;
	return architecture == ARCHITECTURE_ARM64 ? &machine_arm64 : NULL;
}

/* How far a call moves the stack pointer. */
static inline int32_t machine__call_size(const struct machine *machine)
{
	return machine->link == REGISTER_NONE ? sizeof(uint64_t) : 0;
}
