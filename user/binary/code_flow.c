#include "binary/code_flow.h"

#include <Zydis/Zydis.h>

#include "base/cursor.h"
#include "binary/contents.h"

#define LONGEST_STRETCH (16 * KIB)

struct step {
	size_t length; /* 0 if it is no instruction. */
	bool is_padding;
	bool may_end;	/* Its function: a return, a jump, a trap, or a call that may not return. */
	int64_t branch; /* From its own address, if it has a condition; otherwise 0. */
};

static struct step x86_64_step(const uint8_t *code, size_t size)
{
	ZydisDecodedInstruction in;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code, size, &in)))
		return (struct step){ 0 };
	const ZydisInstructionCategory kind = in.meta.category;

	return (struct step){
		.length = in.length,
		/* Zeros between sections read as additions. */
		.is_padding = in.mnemonic == ZYDIS_MNEMONIC_NOP || code[0] == 0,
		.may_end = kind == ZYDIS_CATEGORY_RET || kind == ZYDIS_CATEGORY_UNCOND_BR ||
			   kind == ZYDIS_CATEGORY_CALL || kind == ZYDIS_CATEGORY_SYSCALL ||
			   kind == ZYDIS_CATEGORY_INTERRUPT || in.mnemonic == ZYDIS_MNEMONIC_UD2 ||
			   in.mnemonic == ZYDIS_MNEMONIC_HLT,
		.branch = kind == ZYDIS_CATEGORY_COND_BR ? in.length + in.raw.imm[0].value.s : 0,
	};
}

/* A signed count of instructions, in so many bits from bit 5 on, as bytes. */
static int64_t arm64_distance(uint32_t word, unsigned bits)
{
	const int64_t field = word >> 5 & ((1 << bits) - 1), sign = 1 << (bits - 1);

	return ((field ^ sign) - sign) * 4;
}

static struct step arm64_step(const uint8_t *code, size_t size)
{
	struct cursor in = cursor__over(code, size);
	const uint32_t word = cursor__u32(&in);
	struct step step = {
		.length = in.failed ? 0 : sizeof(word),
		.is_padding = word == 0xd503201f || !word,
		/* b and bl; br, blr and ret; svc and brk. */
		.may_end = (word & 0x7c000000) == 0x14000000 || word >> 25 == 0x6b ||
			   word >> 24 == 0xd4,
	};

	if (word >> 24 == 0x54 || (word & 0x7e000000) == 0x34000000) /* b.cond, cbz and cbnz */
		step.branch = arm64_distance(word, 19);
	else if ((word & 0x7e000000) == 0x36000000) /* tbz and tbnz */
		step.branch = arm64_distance(word, 14);
	return step;
}

bool code_runs_into(struct binary *binary, uint64_t start, uint64_t label)
{
	const enum architecture architecture = binary__architecture(binary);
	const uint64_t size = label - start;
	uint8_t code[LONGEST_STRETCH];
	bool falls_through = false;

	if (architecture == ARCHITECTURE_OTHER || size > sizeof(code) ||
	    binary__read_at_address(binary, start, code, size))
		return false;
	for (size_t at = 0; at < size;) {
		const struct step step = architecture == ARCHITECTURE_X86_64
						 ? x86_64_step(code + at, size - at)
						 : arm64_step(code + at, size - at);

		if (!step.length)
			return false;
		if (step.branch == (int64_t)(size - at))
			return true;
		if (!step.is_padding)
			falls_through = !step.may_end;
		at += step.length;
	}
	return falls_through;
}
