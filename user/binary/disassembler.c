#include "binary/disassembler.h"

#include <Zydis/Zydis.h>
#include <capstone.h>
#include <errno.h>
#include <stdio.h>

#include "base/cursor.h"
#include "base/library.h"

#define TEXT_OF(macro) QUOTED(macro)
#define QUOTED(text) #text

#define CAPSTONE_FUNCTIONS(F) \
	F(cs_open) F(cs_close) F(cs_option) F(cs_malloc) F(cs_free) F(cs_disasm_iter)
DEFINE_LIBRARY(capstone, "libcapstone.so." TEXT_OF(CS_API_MAJOR),
	       "libcapstone" TEXT_OF(CS_API_MAJOR), CAPSTONE_FUNCTIONS);

struct disassembler {
	ZydisDecoder decoder;
	ZydisFormatter formatter;
	csh arm64;
	cs_insn *decoded; /* NULL for x86. */
};

static int begin_arm64(struct disassembler *disassembler)
{
	const int error = load_capstone();

	if (error)
		return error;
	if (capstone.cs_open(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &disassembler->arm64))
		return -ENOEXEC;
	capstone.cs_option(disassembler->arm64, CS_OPT_DETAIL, CS_OPT_ON);
	disassembler->decoded = capstone.cs_malloc(disassembler->arm64);
	if (!disassembler->decoded)
		memory_exhausted();
	return 0;
}

static int begin_x86(struct disassembler *disassembler, bool is_64_bit)
{
	static const ZydisFormatterProperty unwanted[] = {
		ZYDIS_FORMATTER_PROP_HEX_UPPERCASE,
		ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
		ZYDIS_FORMATTER_PROP_ADDR_PADDING_RELATIVE,
		ZYDIS_FORMATTER_PROP_DISP_PADDING,
		ZYDIS_FORMATTER_PROP_IMM_PADDING,
	};

	ZydisDecoderInit(&disassembler->decoder,
			 is_64_bit ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
			 is_64_bit ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
	ZydisFormatterInit(&disassembler->formatter, ZYDIS_FORMATTER_STYLE_ATT);
	for (size_t i = 0; i < ARRAY_SIZE(unwanted); i++)
		ZydisFormatterSetProperty(&disassembler->formatter, unwanted[i], 0);
	return 0;
}

int disassembler__new(const struct elf_layout *layout, struct disassembler **disassembler)
{
	AUTO_FREE struct disassembler *made = NEW(struct disassembler);
	int error = -ENOEXEC;

	if (layout->machine == EM_AARCH64)
		error = begin_arm64(made);
	else if (layout->machine == EM_X86_64 || layout->machine == EM_386)
		error = begin_x86(made, layout->machine == EM_X86_64);
	if (!error)
		*disassembler = TAKE(made);
	return error;
}

void disassembler__free(struct disassembler *disassembler)
{
	if (disassembler && disassembler->decoded) {
		capstone.cs_free(disassembler->decoded, 1);
		capstone.cs_close(&disassembler->arm64);
	}
	free(disassembler);
}

static enum flow x86_flow(const ZydisDecodedInstruction *in)
{
	switch (in->meta.category) {
	case ZYDIS_CATEGORY_CALL:
		return FLOW_CALL;
	case ZYDIS_CATEGORY_COND_BR:
		return FLOW_BRANCH;
	case ZYDIS_CATEGORY_UNCOND_BR:
	case ZYDIS_CATEGORY_RET:
		return FLOW_AWAY;
	default:
		return FLOW_ONWARD;
	}
}

/* AT&T's syntax has a star before what an indirect jump reads, which Zydis 4.0 leaves out. */
static void add_star(char *text, size_t room)
{
	char *operand = strrchr(text, ' ');

	if (!operand++ || strchr(text, '*') || strlen(text) + 1 >= room)
		return;
	memmove(operand + 1, operand, strlen(operand) + 1);
	*operand = '*';
}

static char size_letter(const ZydisDecodedOperand *operand)
{
	return operand->size <= 8    ? 'b'
	       : operand->size <= 16 ? 'w'
	       : operand->size <= 32 ? 'l'
				     : 'q';
}

/* How objdump, and so perf and gdb, spell it; NULL where Zydis does alike. The caller frees it. */
static char *usual_mnemonic(const ZydisDecodedInstruction *in, const ZydisDecodedOperand *operands)
{
	static const char *const conditions[][2] = {
		{ "z", "e" },	{ "nz", "ne" }, { "nb", "ae" },
		{ "nbe", "a" }, { "nl", "ge" }, { "nle", "g" }
	};
	const char *name = ZydisMnemonicGetString(in->mnemonic);
	const ZydisInstructionCategory kind = in->meta.category;
	const int stem = kind == ZYDIS_CATEGORY_COND_BR ? (int)strlen("j")
			 : kind == ZYDIS_CATEGORY_SETCC ? (int)strlen("set")
			 : kind == ZYDIS_CATEGORY_CMOV	? (int)strlen("cmov")
							: 0;

	for (size_t i = 0; stem && i < ARRAY_SIZE(conditions); i++)
		if (strcmp(name + stem, conditions[i][0]) == 0)
			return string_format("%.*s%s", stem, name, conditions[i][1]);
	if (in->mnemonic == ZYDIS_MNEMONIC_MOVZX || in->mnemonic == ZYDIS_MNEMONIC_MOVSX ||
	    in->mnemonic == ZYDIS_MNEMONIC_MOVSXD)
		return string_format("%.4s%c%c", name, size_letter(&operands[1]),
				     size_letter(operands));
	if (kind == ZYDIS_CATEGORY_BINARY && in->operand_count_visible == 1 &&
	    operands->type == ZYDIS_OPERAND_TYPE_MEMORY)
		return string_format("%s%c", name, size_letter(operands));
	/* Zydis adds the size of any operand in memory, also where a register tells it. */
	bool needs_size = !stem && kind != ZYDIS_CATEGORY_CALL && kind != ZYDIS_CATEGORY_UNCOND_BR;

	for (size_t i = 0; i < in->operand_count_visible && kind != ZYDIS_CATEGORY_CONVERT &&
			   kind != ZYDIS_CATEGORY_SHIFT && kind != ZYDIS_CATEGORY_ROTATE;
	     i++)
		needs_size &= operands[i].type != ZYDIS_OPERAND_TYPE_REGISTER;
	return needs_size || in->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ? NULL
									   : string_copy(name);
}

static void respell(const ZydisDecodedInstruction *in, const ZydisDecodedOperand *operands,
		    struct instruction *out)
{
	AUTO_FREE char *usual = usual_mnemonic(in, operands);
	const char *word = strstr(out->text, ZydisMnemonicGetString(in->mnemonic));

	if (!usual || !word)
		return;
	AUTO_FREE char *text = string_format("%.*s%s%s", (int)(word - out->text), out->text, usual,
					     strchrnul(word, ' '));

	snprintf(out->text, sizeof(out->text), "%s", text);
}

static void decode_x86(struct disassembler *disassembler, const uint8_t *code, size_t size,
		       struct instruction *out)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction in;
	ZyanU64 address;

	if (ZYAN_FAILED(
		    ZydisDecoderDecodeFull(&disassembler->decoder, code, size, &in, operands))) {
		out->size = 1;
		snprintf(out->text, sizeof(out->text), ".byte 0x%02x", *code);
		return;
	}
	out->size = in.length;
	out->flow = x86_flow(&in);
	const bool has_destination = out->flow != FLOW_ONWARD && in.operand_count_visible &&
				     in.meta.category != ZYDIS_CATEGORY_RET;
	const bool is_direct = has_destination && operands->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;

	/* Given an address, it would print what is relative to %rip as if it were absolute. */
	ZydisFormatterFormatInstruction(
		&disassembler->formatter, &in, operands, in.operand_count_visible, out->text,
		sizeof(out->text), is_direct ? out->address : ZYDIS_RUNTIME_ADDRESS_NONE, NULL);
	if (in.mnemonic == ZYDIS_MNEMONIC_NOP) /* Its operands only give it its length. */
		strcpy(out->text, "nop");
	respell(&in, operands, out);
	if (has_destination && !is_direct)
		add_star(out->text, sizeof(out->text));
	if (has_destination &&
	    ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(&in, operands, out->address, &address)))
		*(is_direct ? &out->target : &out->slot) = address;
}

static enum flow arm64_flow(const cs_insn *in)
{
	switch (in->id) {
	case ARM64_INS_BL:
	case ARM64_INS_BLR:
		return FLOW_CALL;
	case ARM64_INS_B:
		return strchr(in->mnemonic, '.') ? FLOW_BRANCH : FLOW_AWAY;
	case ARM64_INS_CBZ:
	case ARM64_INS_CBNZ:
	case ARM64_INS_TBZ:
	case ARM64_INS_TBNZ:
		return FLOW_BRANCH;
	case ARM64_INS_BR:
	case ARM64_INS_RET:
		return FLOW_AWAY;
	default:
		return FLOW_ONWARD;
	}
}

static void decode_arm64(struct disassembler *disassembler, const uint8_t *code, size_t size,
			 struct instruction *out)
{
	struct cursor word = cursor__over(code, size);
	cs_insn *in = disassembler->decoded;
	uint64_t address = out->address;

	out->size = MIN(size, sizeof(uint32_t));
	if (!capstone.cs_disasm_iter(disassembler->arm64, &code, &size, &address, in)) {
		snprintf(out->text, sizeof(out->text), ".inst 0x%08x", cursor__u32(&word));
		return;
	}
	const cs_arm64 *detail = &in->detail->arm64;

	snprintf(out->text, sizeof(out->text), "%.31s%s%.95s", in->mnemonic, *in->op_str ? " " : "",
		 in->op_str);
	out->flow = arm64_flow(in);
	if (out->flow != FLOW_ONWARD && detail->op_count &&
	    detail->operands[detail->op_count - 1].type == ARM64_OP_IMM)
		out->target = detail->operands[detail->op_count - 1].imm;
}

struct instruction disassembler__decode(struct disassembler *disassembler, const uint8_t *code,
					size_t size, uint64_t address)
{
	struct instruction out = { .address = address };

	(disassembler->decoded ? decode_arm64 : decode_x86)(disassembler, code, size, &out);
	return out;
}
