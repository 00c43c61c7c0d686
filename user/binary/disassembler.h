/* Machine code as text: x86 by Zydis, in AT&T's syntax as perf has it, and arm64 by Capstone. */
#pragma once

#include "binary/elf_layout.h"

enum flow {
	FLOW_ONWARD,
	FLOW_CALL,
	FLOW_BRANCH, /* On a condition. */
	FLOW_AWAY,   /* A jump or a return. */
};

struct instruction {
	uint64_t address;
	uint64_t target; /* Of a direct jump or call; else 0. */
	uint64_t slot;	 /* The fixed address that an indirect one reads its target from; else 0. */
	uint8_t size;
	enum flow flow;
	char text[128];
};

struct disassembler;

/* -ENOEXEC for another architecture. A library that cannot be loaded is logged. */
int disassembler__new(const struct elf_layout *layout, struct disassembler **disassembler);
/* Accepts NULL. */
void disassembler__free(struct disassembler *disassembler);

/* The first of the `size` bytes at `address`, of which there is at least one. What is not known as
 * an instruction is given as data. */
struct instruction disassembler__decode(struct disassembler *disassembler, const uint8_t *code,
					size_t size, uint64_t address);
