/* A window on a binary's instructions, or on generated ones. */
#pragma once

#include "unwind/machine.h"

enum {
	CACHED_INSTRUCTIONS = 4096
};

struct cached_instruction {
	uint64_t file, address;
	struct instruction instruction;
};

/* Traces from nearby places pass the same instructions again. A zeroed cache is empty. */
struct instruction_cache {
	struct cached_instruction slots[CACHED_INSTRUCTIONS];
};

/* Set `machine`, and `binary` or `read`, and zero the rest. */
struct code {
	struct binary *binary;
	struct instruction_cache *cache; /* Optional, and only with a binary. */
	const struct machine *machine;
	size_t (*read)(const void *closure, uint64_t address, void *bytes, size_t size);
	const void *closure;
	bool is_unreadable;  /* A read failed that may succeed later, so conclude nothing. */
	uint64_t start, end; /* The addresses that the window serves. */
	uint8_t window[256];
};

/* The bytes at a link-time address, with CODE_MARGIN on either side, which is zeros outside the
 * segment. Valid until the next call; NULL if there is no code there. */
const uint8_t *code__at(struct code *code, uint64_t address);
bool code__decode(struct code *code, uint64_t address, struct instruction *instruction);
/* The idiom that `pc` is in, or NULL. */
const struct idiom *code__idiom_at(struct code *code, uint64_t pc);
