/* How to get from one place in the code to its caller. Every source of unwind data yields these. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Registers go by their DWARF numbers, and these follow them. */
enum {
	GENERAL_REGISTERS = 32,
	REGISTER_PC = GENERAL_REGISTERS,
	REGISTER_CFA,
	REGISTER_COUNT,
};

#define REGISTER_BIT(number) (UINT64_C(1) << (number))

enum location_kind {
	LOCATION_UNKNOWN,
	LOCATION_VALUE,	 /* base + offset */
	LOCATION_MEMORY, /* What is at base + offset. */
	LOCATION_EXPRESSION_VALUE,
	LOCATION_EXPRESSION_MEMORY,
};

struct location {
	uint8_t kind;
	uint8_t base;
	uint8_t target; /* In a rule's list, the caller's register that this gives. */
	uint8_t size;	/* Of an expression, which is at `offset` in the rule's expressions. */
	int32_t offset;
};

static inline struct location location__value(unsigned base, int32_t offset)
{
	return (struct location){ .kind = LOCATION_VALUE, .base = base, .offset = offset };
}

static inline struct location location__memory(unsigned base, int32_t offset)
{
	return (struct location){ .kind = LOCATION_MEMORY, .base = base, .offset = offset };
}

static inline bool location__is_register(struct location location, unsigned number)
{
	return location.kind == LOCATION_VALUE && location.base == number && !location.offset;
}

enum rule_kind {
	RULE_NONE,	    /* The caller cannot be found. */
	RULE_LOCATIONS,	    /* The locations give it. */
	RULE_OUTERMOST,	    /* There is none. */
	RULE_FRAME_POINTER, /* Nothing is known, but a frame record may lead on. */
	RULE_NOT_CALLED,    /* No call returns here, so this is no frame. */
	RULE_AFTER_CLONE,   /* The locations hold in the parent; the child is outermost. */
	/* Go's changes of stack. The locations hold once the walk is on the right one. */
	RULE_GO_SYSTEM_CALL,
	RULE_GO_CALLBACK,
	RULE_GO_MORESTACK,
	RULE_GO_SCHEDULER,
};

enum {
	RULE_EXPRESSION_BYTES = 144
};

/* It has no pointers and no padding, so rules compare and hash as bytes. */
struct rule {
	uint8_t kind;
	bool interrupts_caller; /* The caller's pc is no return address. */
	bool is_pc_exact;	/* However the frame arrived, its pc names this very place. */
	/* The first `saved_count` registers are simply in memory at an offset from the CFA. */
	uint8_t saved_count, count;
	uint8_t expression_size;
	/* Set by the cache: the CFA is an offset from sp or fp, and all else is saved near it. */
	bool is_plain;
	uint8_t unused[5];
	int32_t fp_offset; /* In a plain rule, where fp is saved; 0 if it is not. */
	uint64_t lost;	   /* The registers that the caller cannot get back. */
	struct location cfa, return_address;
	/* Registers that are not listed keep their values; the stack pointer becomes the CFA. */
	struct location registers[GENERAL_REGISTERS];
	uint8_t expressions[RULE_EXPRESSION_BYTES];
};

/* Says where one of the caller's registers is; at most once for each. */
static inline void rule__set(struct rule *rule, unsigned target, struct location location)
{
	location.target = target;
	if (location.kind == LOCATION_UNKNOWN) {
		rule->lost |= REGISTER_BIT(target);
	} else if (location.kind == LOCATION_MEMORY && location.base == REGISTER_CFA) {
		rule->registers[rule->count++] = rule->registers[rule->saved_count];
		rule->registers[rule->saved_count++] = location;
	} else {
		rule->registers[rule->count++] = location;
	}
}

static inline bool location__equals(struct location left, struct location right)
{
	return left.kind == right.kind && left.base == right.base && left.offset == right.offset;
}

/* Whether two rules with locations put the frame and its return address in the same places. */
static inline bool rule__agrees(const struct rule *left, const struct rule *right)
{
	return location__equals(left->cfa, right->cfa) &&
	       location__equals(left->return_address, right->return_address);
}

/* How a frame came to be at its pc. */
enum arrival {
	ARRIVAL_INTERRUPTED,
	ARRIVAL_AFTER_SYSTEM_CALL,
	ARRIVAL_AFTER_CALL,
};

/* An address within the instruction that the frame is executing. */
static inline uint64_t arrival__instruction(enum arrival arrival, uint64_t pc)
{
	return pc - (arrival != ARRIVAL_INTERRUPTED);
}
