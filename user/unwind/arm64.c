#include <string.h>

#include "base/macros.h"
#include "unwind/machine.h"

enum {
	X0 = 0,
	IP0 = 16,
	IP1 = 17,
	X19 = 19,
	FP = 29,
	LR = 30,
	SP = 31, /* In some operands this number is the zero register instead. */
	PC = 32,
};

enum {
	WORD = 8,
	INSTRUCTION_SIZE = 4,
	/* Past the siginfo, the first fields of the ucontext and the fault address. */
	SIGNAL_REGISTERS = 128 + 176 + 8,
};

#define SVC_0 0xd4000001
#define ADD_TO_IP0 0x91000210
#define AUTIA1716 0xd503219f
#define NOP 0xd503201f
#define X86_TRAPS 0xcccccccc /* No instruction here, but V8 pads its builtins with it. */
#define PUSH_IP0_AND_LR 0xa9bf7bf0
#define POP_IP1_AND_LR 0xa8c17bf1

#define BYTES(word) (word) & 0xff, (word) >> 8 & 0xff, (word) >> 16 & 0xff, (word) >> 24
#define SET_X8(number) BYTES(0xd2800008 | (number) << 5)
#define SVC BYTES(SVC_0)
#define COMPARE_X0_TO_ZERO BYTES(0xf100001f)
#define CLEAR_X0 BYTES(0xd2800000)
#define MOVE_X19_TO_X0 BYTES(0xaa1303e0)
#define WITH_ANY_TARGET(top) ANY_BYTE, ANY_BYTE, ANY_BYTE, top
#define CBZ WITH_ANY_TARGET(0xb4)
#define CBNZ WITH_ANY_TARGET(0xb5)
#define CALL_AHEAD WITH_ANY_TARGET(0x94)
#define CALL_BEHIND WITH_ANY_TARGET(0x97)
#define ANY_WORD WITH_ANY_TARGET(ANY_BYTE)
#define LANDING_PAD ANY_BYTE, ANY_BYTE, 0x03, 0xd5 /* bti, or a nop in its place. */

static const struct idiom idioms[] = {
	IDIOM(IDIOM_SIGNAL_RETURN, 0, 4, SET_X8(139), SVC),
	/* glibc's clone and clone3, then musl's clone and the child's part of it. */
	IDIOM(IDIOM_AFTER_CLONE, 4, 12, SET_X8(220), SVC, COMPARE_X0_TO_ZERO),
	IDIOM(IDIOM_AFTER_CLONE, 4, 12, SET_X8(435), SVC, COMPARE_X0_TO_ZERO),
	IDIOM(IDIOM_AFTER_CLONE, 4, 8, SET_X8(220), SVC, CBZ),
	IDIOM(IDIOM_OUTERMOST, 12, 28, SVC, CBZ, BYTES(0xd65f03c0)),
	/* glibc's __startcontext, with and without a landing pad. */
	IDIOM(IDIOM_COROUTINE_EXIT, 0, 0, MOVE_X19_TO_X0, CBNZ),
	IDIOM(IDIOM_COROUTINE_EXIT, 0, 0, LANDING_PAD, MOVE_X19_TO_X0, CBNZ),
	/* Boost.Context's call of _exit(0). */
	IDIOM(IDIOM_COROUTINE_EXIT, 0, 0, CLEAR_X0, CALL_AHEAD),
	IDIOM(IDIOM_COROUTINE_EXIT, 0, 0, CLEAR_X0, CALL_BEHIND),
	/* The landing pad of glibc's lazy resolver, and its last instructions. */
	IDIOM(IDIOM_MISDESCRIBED, 0, 0, LANDING_PAD, BYTES(0xa9b327e8)),
	IDIOM(IDIOM_MISDESCRIBED, 0, 4, BYTES(POP_IP1_AND_LR), BYTES(0xd61f0200)),
	/* A static glibc program reaches main through the end of _start. */
	IDIOM(IDIOM_STUB, 8, 12, CALL_AHEAD, ANY_WORD, LANDING_PAD),
};

static void describe_signal_frame(struct rule *rule)
{
	for (int number = X0; number < SP; number++)
		rule__set(rule, number, location__memory(SP, SIGNAL_REGISTERS + number * WORD));
	rule->cfa = location__memory(SP, SIGNAL_REGISTERS + SP * WORD);
	rule->return_address = location__memory(SP, SIGNAL_REGISTERS + PC * WORD);
}

static uint32_t word_at(const uint8_t *code, ptrdiff_t index)
{
	uint32_t word;

	memcpy(&word, code + index * INSTRUCTION_SIZE, sizeof(word));
	return word;
}

static uint32_t field(uint32_t word, unsigned low, unsigned width)
{
	return word >> low & ((1U << width) - 1);
}

static int64_t signed_field(uint32_t word, unsigned low, unsigned width)
{
	return (int32_t)(word << (32 - low - width)) >> (32 - width);
}

static bool is_call(uint32_t word)
{
	/* bl, then blr and its authenticating forms. */
	return (word & 0xfc000000) == 0x94000000 || (word & 0xfefff000) == 0xd63f0000;
}

static bool follows_call(const uint8_t *code)
{
	return is_call(word_at(code, -1));
}

static bool follows_system_call(const uint8_t *code)
{
	return word_at(code, -1) == SVC_0;
}

/* br, ret and their authenticating forms. */
static enum flow describe_register_jump(const uint8_t *code, struct instruction *out)
{
	const uint32_t word = word_at(code, 0);
	const unsigned through = field(word, 5, 5);
	const bool is_return = field(word, 21, 4) == 2;
	const uint32_t before = word_at(code, -1);
	/* The PLT, its resolver and veneers make their tail calls so; any other may be a switch. */
	const bool ends_stub = (through == IP0 || through == IP1) &&
			       ((before & 0xffc003ff) == ADD_TO_IP0 || before == AUTIA1716 ||
				before == POP_IP1_AND_LR);

	if (!is_return && !ends_stub)
		return FLOW_UNKNOWN;
	if (!is_return && word_at(code, -4) == PUSH_IP0_AND_LR)
		instruction__add(out, EFFECT_SET, SP, SP, (int64_t)2 * WORD);
	instruction__add(out, EFFECT_SET, REGISTER_PC, is_return && through != SP ? through : LR,
			 0);
	out->is_tail_call = !is_return;
	return FLOW_RETURN;
}

static enum flow describe_control(const uint8_t *code, uint64_t address, struct instruction *out)
{
	const uint32_t word = word_at(code, 0);

	if ((word & 0x7c000000) == 0x14000000) { /* b, bl */
		out->target = address + signed_field(word, 0, 26) * INSTRUCTION_SIZE;
		return is_call(word) ? FLOW_CALL : FLOW_JUMP;
	}
	if ((word & 0xff000000) == 0x54000000 ||
	    (word & 0x7e000000) == 0x34000000) { /* b.cond, cbz */
		out->target = address + signed_field(word, 5, 19) * INSTRUCTION_SIZE;
		return FLOW_BRANCH;
	}
	if ((word & 0x7e000000) == 0x36000000) { /* tbz */
		out->target = address + signed_field(word, 5, 14) * INSTRUCTION_SIZE;
		return FLOW_BRANCH;
	}
	if ((word & 0xfe000000) == 0xd6000000)
		return is_call(word) ? FLOW_CALL : describe_register_jump(code, out);
	if ((word & 0xffe0001f) == 0xd4000001) /* svc */
		out->clobbered = REGISTER_BIT(X0);
	else if ((word & 0xff000000) == 0xd4000000) /* brk, hlt */
		return FLOW_UNKNOWN;
	else if ((word & 0xffe00000) == 0xd5200000) /* mrs */
		out->clobbered = REGISTER_BIT(field(word, 0, 5)) & ~REGISTER_BIT(SP);
	return word == NOP ? FLOW_PADDING : FLOW_NEXT;
}

static void add_access(uint32_t word, unsigned subject, bool is_whole, int64_t offset,
		       struct instruction *out)
{
	const bool is_vector = field(word, 26, 1), is_pair = field(word, 28, 1) == 0;
	const bool is_load = field(word, 22, is_pair ? 1 : 2);
	const unsigned base = field(word, 5, 5);

	if (is_vector || subject == SP)
		return;
	if (is_whole)
		instruction__add(out, is_load ? EFFECT_LOAD : EFFECT_STORE, subject, base, offset);
	else if (is_load)
		out->clobbered |= REGISTER_BIT(subject);
}

static void describe_memory_access(uint32_t word, struct instruction *out)
{
	enum {
		POST_INDEXED = 1,
		PRE_INDEXED = 3
	};
	const unsigned first = field(word, 0, 5), base = field(word, 5, 5),
		       size = field(word, 30, 2);
	const bool is_vector = field(word, 26, 1);
	const bool is_whole = size == 3 && !field(word, 23, 1);
	unsigned indexing = 0;
	int64_t offset = 0;

	if ((word & 0x3a000000) == 0x28000000) { /* ldp, stp */
		indexing = field(word, 23, 2);
		offset = signed_field(word, 15, 7) * (4 << (is_vector ? size : size / 2));
		const int64_t at = indexing == POST_INDEXED ? 0 : offset;

		add_access(word, first, size == 2 && first != base, at, out);
		add_access(word, field(word, 10, 5), size == 2, at + WORD, out);
	} else if ((word & 0x3b000000) == 0x39000000) { /* ldr, str with a scaled offset */
		add_access(word, first, is_whole, (int64_t)field(word, 10, 12) * WORD, out);
	} else if ((word & 0x3b200000) == 0x38000000) { /* and with an unscaled one */
		indexing = field(word, 10, 2);
		offset = signed_field(word, 12, 9);
		add_access(word, first, is_whole, indexing == POST_INDEXED ? 0 : offset, out);
	} else if (!is_vector) {
		out->clobbered = REGISTER_BIT(first) & ~REGISTER_BIT(SP);
	} else if ((word & 0xbe800000) == 0x0c800000) { /* Structures, post-indexed. */
		out->clobbered = REGISTER_BIT(base);
	}
	if (indexing == POST_INDEXED || indexing == PRE_INDEXED)
		instruction__add(out, EFFECT_SET, base, base, offset);
}

static void describe_arithmetic(uint32_t word, struct instruction *out)
{
	const unsigned result = field(word, 0, 5);

	if ((word & 0xbf800000) == 0x91000000) { /* add, sub with a constant */
		const int64_t amount = field(word, 10, 12) << (field(word, 22, 1) * 12);

		instruction__add(out, EFFECT_SET, result, field(word, 5, 5),
				 field(word, 30, 1) ? -amount : amount);
	} else if ((word & 0xffe0ffe0) == 0xaa0003e0 && result != SP &&
		   field(word, 16, 5) != SP) { /* mov */
		instruction__add(out, EFFECT_SET, result, field(word, 16, 5), 0);
	} else if (result != SP || (word & 0x3fe00000) == 0x0b200000 || /* add, sub extended */
		   ((word & 0x1f800000) == 0x12000000 && field(word, 29, 2) != 3) || /* and */
		   (word & 0xffa0f800) == 0x04205000) {				     /* addvl */
		out->clobbered = REGISTER_BIT(result);
	}
}

static bool decode(const uint8_t *code, uint64_t address, struct instruction *out)
{
	const uint32_t word = word_at(code, 0), group = field(word, 25, 4);
	const bool is_vector = (group & 7) == 7;

	*out = (struct instruction){ .size = INSTRUCTION_SIZE };
	if ((group & 0xe) == 0xa)
		out->flow = describe_control(code, address, out);
	else if ((group & 5) == 4)
		describe_memory_access(word, out);
	else if (!is_vector)
		describe_arithmetic(word, out);
	else if ((word & 0x5f20fc00) == 0x1e200000 ||
		 (word & 0xbfe0ec00) == 0x0e002c00) /* fmov, umov */
		out->clobbered = REGISTER_BIT(field(word, 0, 5)) & ~REGISTER_BIT(SP);
	return field(word, 16, 16) != 0 /* udf */ && word != X86_TRAPS;
}

/* Pointer authentication signs with the bits that addresses do not use, which the CPU knows. */
static uint64_t address_mask(void)
{
#ifdef __aarch64__
	register uint64_t link __asm__("x30") = (UINT64_C(1) << 52) - 1;

	__asm__("hint #7" : "+r"(link)); /* xpaclri, or nothing on a CPU without it. */
	return link;
#else
	return (UINT64_C(1) << 48) - 1;
#endif
}

const struct machine machine_arm64 = {
	.sp = SP,
	.fp = FP,
	.result = X0,
	.link = LR,
	.dwarf_pc = PC,
	.register_count = PC,
	.instruction_alignment = INSTRUCTION_SIZE,
	.callee_saved = REGISTER_BIT(LR) - REGISTER_BIT(X19),
	.idioms = idioms,
	.idiom_count = ARRAY_SIZE(idioms),
	.decode = decode,
	.follows_call = follows_call,
	.follows_system_call = follows_system_call,
	.describe_signal_frame = describe_signal_frame,
	.address_mask = address_mask,
};
